/// Why a search could not be set up. It never holds a secret, nor a pattern, which may quote one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the caller's patterns cannot be used.
    #[error("the pattern on line {line} cannot be used: {problem}")]
    #[non_exhaustive]
    Pattern {
        /// Its line, from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// There are more than [`KnownSecrets::MAX`](crate::KnownSecrets::MAX) secrets to look for.
    #[error("there are more than {} different secrets to look for", crate::KnownSecrets::MAX)]
    TooMany,
}
