//! Work on all threads whose results are consumed in order, so that thread count never shows in the output.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard};

/// Panics if `mutex` is poisoned, since its data may then be inconsistent.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no thread panics")
}

struct Outlet<R, E, F> {
    due: usize,
    early: BTreeMap<usize, Result<R, E>>,
    sink: F,
    outcome: Result<(), E>,
}

/// Takes tasks from `next`, runs `work` on every thread, and hands the results to `sink` in the order of the tasks.
///
/// Each thread owns one `init()` state, which `next` may fill and which is returned at the end. At most two results a
/// thread wait for their turn. The first error in task order stops the run. A panic in any closure stops all
/// threads, and is propagated to the caller.
pub fn pipeline<S: Send, T, R: Send, E: Send>(
    init: impl Fn() -> S + Sync,
    next: impl FnMut(&mut S) -> Result<Option<T>, E> + Send,
    work: impl Fn(&mut S, T) -> Result<R, E> + Sync,
    sink: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<Vec<S>, E> {
    let inlet = Mutex::new((0, next, false));
    let outlet = Mutex::new(Outlet { due: 0, early: BTreeMap::new(), sink, outcome: Ok(()) });
    let drained = Condvar::new();
    // A poisoned lock means that another thread has panicked, so this one returns and leaves that panic to rayon.
    let run_worker = |thread_count: usize| {
        let mut state = init();
        loop {
            let (turn, task) = {
                let Ok(mut guard) = inlet.lock() else { return state };
                let (issued, next, ended) = &mut *guard;
                let task = if *ended { None } else { next(&mut state).transpose() };
                *ended = !matches!(task, Some(Ok(_)));
                let Some(task) = task else { return state };
                *issued += 1;
                (*issued - 1, task)
            };
            let result = task.and_then(|task| work(&mut state, task));

            let Ok(mut guard) = outlet.lock() else { return state };
            let out = &mut *guard;
            out.early.insert(turn, result);
            while let Some(result) = out.early.remove(&out.due) {
                out.due += 1;
                if out.outcome.is_ok() {
                    out.outcome = result.and_then(&mut out.sink);
                }
            }
            drained.notify_all();
            let crowded = |out: &mut Outlet<R, E, _>| out.early.len() > thread_count && out.due <= turn;
            if !drained.wait_while(guard, crowded).is_ok_and(|out| out.outcome.is_ok()) {
                return state;
            }
        }
    };
    let states = rayon::broadcast(|pool| {
        catch_unwind(AssertUnwindSafe(|| run_worker(pool.num_threads()))).unwrap_or_else(|payload| {
            // Other threads may be waiting for this one's result. Unwinding with the lock held poisons it.
            let _guard = outlet.lock();
            drained.notify_all();
            resume_unwind(payload)
        })
    });
    outlet.into_inner().expect("no thread panics").outcome.map(|()| states)
}

/// A [`pipeline`] over tasks that are known in advance and need no state.
pub fn in_order<T, R: Send, E: Send>(
    mut tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    sink: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    pipeline(|| (), |()| Ok(tasks.next()), |(), task| Ok(work(task)), sink).map(drop)
}

/// Cuts `items` into consecutive parts of the given lengths, one for each parallel task.
pub fn carve<T>(mut items: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().map(|length| items.split_off_mut(..length).expect("the lengths fit")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_the_first_error_wins() {
        let (mut tasks, mut seen) = (0..1000, Vec::new());
        let work = |(): &mut (), task: u32| if task % 300 == 299 { Err(task) } else { Ok(task) };
        let keep = |result| {
            seen.push(result);
            Ok(())
        };
        let error = pipeline(|| (), |()| Ok(tasks.next()), work, keep).unwrap_err();
        assert_eq!(error, 299);
        assert!(seen.into_iter().eq(0..299));
    }

    #[test]
    fn panic_in_any_closure_reaches_the_caller() {
        for failing_closure in ["next", "work", "sink"] {
            let (sender, receiver) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                let check = |closure: &'static str, task: u32| match closure == failing_closure && task == 5 {
                    true => resume_unwind(Box::new(closure)),
                    false => Ok::<u32, ()>(task),
                };
                let mut tasks = 0..1000;
                let next = |(): &mut ()| tasks.next().map(|task| check("next", task)).transpose();
                let run =
                    || pipeline(|| (), next, |(), task| check("work", task), |task| check("sink", task).map(drop));
                let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
                sender.send(catch_unwind(AssertUnwindSafe(|| pool.install(run)))).unwrap();
            });
            let outcome = receiver.recv_timeout(std::time::Duration::from_secs(300)).expect("the pipeline deadlocked");
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&failing_closure));
        }
    }
}
