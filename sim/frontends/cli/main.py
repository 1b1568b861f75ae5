"""Runs a command, and turns what goes wrong into one line and an exit code."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from .... import __version__  # pyright: ignore[reportMissingImports]
from ... import workflows as commands
from ...errors import InputError, one_line
from ...progress import console
from .helptext import command_help, composed_config, overview
from .printing import print_result

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    console.quiet = False
    try:
        code = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return code
    except InputError as error:
        return _complain(str(error), error, BAD_INPUT)
    except KeyboardInterrupt as error:
        return _complain("stopped.", error, INTERRUPTED)
    except MemoryError as error:
        return _complain("out of memory. Ask for less, or use fewer workers.", error, FAILED)
    except BrokenPipeError:
        _drop_output()  # the reader, such as `head`, has gone
        return 0
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        reason = os.strerror(error.errno) if error.errno else str(error)
        return _complain(f"{error.filename}: {reason}." if error.filename else f"{reason}.", error, FAILED)
    finally:
        console.quiet = True


def _complain(message: str, error: BaseException, code: int) -> int:
    """An error's notes say how to go on."""
    print("trustsim:", *map(one_line, (message, *getattr(error, "__notes__", ()))), file=sys.stderr)
    return code


def _drop_output() -> None:
    """Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        print(f"trustsim {__version__}")
        return 0
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        about = [word for word in arguments[1:2] if word in commands.names()]
        print(command_help(about[0]) if about else overview())
        return 0
    name, *rest = arguments
    command = commands.module(name)
    if {"-h", "--help"} & set(rest):
        print(command_help(name))
        return 0
    if flag := next((word for word in rest if word.partition("=")[0] in ("--cfg", "-c")), None):
        if flag != "--cfg=job" and rest[rest.index(flag) + 1 :][:1] != ["job"]:
            raise InputError("--cfg takes one value: job.")
        overrides = [word for word in rest if word not in (flag, "job", "--resolve")]
        print(composed_config(commands.request_for(name, overrides), "--resolve" in rest), end="")
        return 0
    result = command.execute(replace(commands.request_for(name, rest), always_write=True))
    print_result(result)
    return FAILED if "failures" in result else 0
