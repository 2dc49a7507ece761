//! Work on many targets, on all cores.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

/// Gives `take` the result of `work` on each item, in the items' order and as soon as it can.
pub(crate) fn in_order<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::channel());
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(items.len()) {
            let (sender, work) = (sender.clone(), &work);
            let work_on = move |index| sender.send((index, work(&items[index]))).ok();
            scope.spawn(move || std::iter::from_fn(claim).try_for_each(work_on));
        }
        drop(sender);
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, result) in results {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                take(result);
                due += 1;
            }
        }
    });
}
