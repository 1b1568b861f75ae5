"""Train an image classifier, learn its self-assessment, and see what that is worth to simulated people.

python examples/digits.py [FOLDER]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from trustsim.sim import assess, run


def classifier_outputs():
    """Learning from only 50 images leaves it about 80% right, like Warmsley's."""
    images, labels = load_digits(return_X_y=True)
    seen, unseen, seen_labels, unseen_labels = train_test_split(
        images / 16, labels, train_size=50, stratify=labels, random_state=0
    )
    network = MLPClassifier((32,), solver="lbfgs", random_state=0).fit(seen, seen_labels)
    hidden = np.maximum(unseen @ network.coefs_[0] + network.intercepts_[0], 0)
    probabilities = pd.DataFrame(network.predict_proba(unseen), columns=network.classes_).add_prefix("p_")
    return probabilities.join(pd.DataFrame(hidden).add_prefix("feature_")).assign(label=unseen_labels)


def main(folder):
    assessed = assess(data=classifier_outputs(), seed=1, out=folder / "assessed")
    print(assessed.scores.round(3).to_string(index=False), assessed.notes[0], sep="\n\n", end="\n\n")

    settings = ["scenario=images", "ai=replay", "ai.confidence=top,learned", "policy=fixed,dynamic"]
    team = run(*settings, {"ai.data": assessed.folder}, people=5000, seed=1, out=folder / "team")
    shown = ["ai.confidence", "policy", "team_accuracy", "ask_rate", "trust", "score"]
    print(team.summary[shown].round(3).to_string(index=False))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
