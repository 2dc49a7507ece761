//! Lists the size and SHA-256 of every file in a folder, and checks the folder against that list.
