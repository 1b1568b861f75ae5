"""The steps of one trial. A stage names the views of a lane that it needs as its arguments."""
