from threadpoolctl import threadpool_info, threadpool_limits

from trustsim import sim


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_a_fit_holds_blas_to_one_thread_and_then_gives_the_others_back():
    trials = sim.generate("scenario.trials=10", people=3, ratings=False, seed=1).trials
    model, seen = sim.find_model("human", {"model": "rw"}), set()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        sim.fit_people(trials, model, sample=False, advance=lambda _: seen.update(blas_threads()))
        assert (seen, blas_threads()) == ({1}, before)
