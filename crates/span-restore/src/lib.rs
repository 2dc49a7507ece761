//! Gives back the exact bytes of a pinned span, or says that they are lost.
