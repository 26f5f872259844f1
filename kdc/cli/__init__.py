"""The command line: a file a command. Each imports TensorFlow only once it needs it."""
