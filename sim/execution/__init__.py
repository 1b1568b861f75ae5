"""The one mechanism that runs any job over the cells of a plan, in parallel and resumably."""
