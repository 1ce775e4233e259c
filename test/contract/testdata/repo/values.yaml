fromFile: the root
