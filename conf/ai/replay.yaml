# A real classifier's answers, from the file that ai.data names.
model: replay
