//! The text formats: checkpoints, signed notes and proofs. None of this needs a database.

mod checkpoint;
mod conversions;
#[cfg(feature = "sign")]
mod keys;
mod origin;
mod proof;
mod text;
#[cfg(feature = "sign")]
mod trust;

pub use self::checkpoint::{Checkpoint, CheckpointNote};
#[cfg(feature = "sign")]
pub use self::keys::{NoteSigner, NoteVerifier};
pub use self::origin::Origin;
pub use self::proof::{ConsistencyProof, InclusionProof};
pub use self::text::MAX_NOTE_BYTES;
#[cfg(feature = "sign")]
pub use self::trust::{Inclusion, VerifiedCheckpoint};
