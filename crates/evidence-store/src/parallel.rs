use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Does `work` for each item, on `per_core` threads for each core, and keeps the order.
pub(crate) fn map<T: Sync, U: Send>(
    items: &[T],
    per_core: usize,
    work: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = per_core * thread::available_parallelism().map_or(1, usize::from);
    let mut done = thread::scope(|scope| {
        // This thread works too, so one that cannot be started is not missed.
        let start = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..threads.min(items.len())).filter_map(start).collect();
        let mut done = worker();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
