//! Binds a legacy task folder to the digests of its files, and fails closed.
