# Stands in for a choice that is typed as a path.
{}
