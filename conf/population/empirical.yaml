# `judge` as fitted to five real studies. docs/real-people.md has the method and the credits.
source: empirical
