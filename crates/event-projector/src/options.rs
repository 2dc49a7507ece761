//! The limits on what a projector remembers.

/// How much a projector may track. Past either limit, the least recently observed stream is forgotten.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct ProjectorOptions {
    pub(crate) max_streams: usize,
    pub(crate) max_id_bytes: usize,
}

impl ProjectorOptions {
    /// Harn's limits: 1,024 streams and 256 KiB of ids.
    pub const fn new() -> Self {
        Self { max_streams: 1024, max_id_bytes: 256 << 10 }
    }

    /// Sets how many streams are tracked at once. With 0, every snapshot is kept.
    pub const fn max_streams(self, max_streams: usize) -> Self {
        Self { max_streams, ..self }
    }

    /// Sets the total length of the tracked session and call ids. A pair longer than this is never tracked.
    pub const fn max_id_bytes(self, max_id_bytes: usize) -> Self {
        Self { max_id_bytes, ..self }
    }
}

impl Default for ProjectorOptions {
    fn default() -> Self {
        Self::new()
    }
}
