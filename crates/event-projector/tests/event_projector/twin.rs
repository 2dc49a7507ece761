//! The projector's rules, written plainly: two SHA-256 passes a snapshot, and eviction by scanning.
//! The tests compare decisions with it, and the benchmarks compare speed.

use std::collections::HashMap;

use evidence_digest::Sha256Digest;

struct Stream {
    len: usize,
    digest: Sha256Digest,
    metadata: Sha256Digest,
    next_mark: usize,
    last_seen: u64,
}

pub(crate) struct Twin {
    streams: HashMap<(String, String), Stream>,
    id_bytes: usize,
    clock: u64,
    max_streams: usize,
    max_id_bytes: usize,
}

impl Twin {
    pub(crate) fn new(max_streams: usize, max_id_bytes: usize) -> Self {
        Self { streams: HashMap::new(), id_bytes: 0, clock: 0, max_streams, max_id_bytes }
    }

    /// Whether to keep the snapshot. `metadata` must cover its representation too.
    pub(crate) fn snapshot(
        &mut self,
        session: &str,
        call: &str,
        content: &[u8],
        metadata: &[u8],
    ) -> bool {
        if session.len() + call.len() > self.max_id_bytes {
            return true;
        }
        self.clock += 1;
        let id = (session.to_owned(), call.to_owned());
        let mut now = Stream {
            len: content.len(),
            digest: Sha256Digest::of(content),
            metadata: Sha256Digest::of(metadata),
            next_mark: 1,
            last_seen: self.clock,
        };
        while now.next_mark <= now.len {
            now.next_mark *= 2;
        }
        let mut keep = true;
        if let Some(last) = self.streams.get(&id)
            && last.metadata == now.metadata
            && (last.len..last.next_mark).contains(&now.len)
            && Sha256Digest::of(&content[..last.len]) == last.digest
        {
            keep = false;
            now.next_mark = last.next_mark;
        }
        if self.streams.insert(id, now).is_none() {
            self.id_bytes += session.len() + call.len();
        }
        while self.streams.len() > self.max_streams || self.id_bytes > self.max_id_bytes {
            let stalest = self.streams.iter().min_by_key(|(_, stream)| stream.last_seen);
            let (session, call) = stalest.unwrap().0.clone();
            self.end_stream(session, call);
        }
        keep
    }

    pub(crate) fn end_stream(&mut self, session: String, call: String) {
        let len = session.len() + call.len();
        if self.streams.remove(&(session, call)).is_some() {
            self.id_bytes -= len;
        }
    }

    pub(crate) fn end_session(&mut self, closed: &str) {
        let ids: Vec<_> = self.streams.keys().filter(|id| id.0 == closed).cloned().collect();
        for (session, call) in ids {
            self.end_stream(session, call);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.streams.len()
    }
}
