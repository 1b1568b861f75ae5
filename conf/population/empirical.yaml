# `judge` as fitted to 15 real studies. docs/real-people.md has the method and the credits.
source: empirical
