//! Work that runs off the UI thread, wakes the window when it ends, and can be cancelled.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::inspect::cancellation::Cancellation;

/// Compiling, and walking a syntax tree, recurse deeply. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

/// The jobs that are running.
#[derive(Clone)]
pub struct Jobs {
    context: egui::Context,
    running: Arc<Mutex<Vec<Arc<Job>>>>,
    has_started_any: Arc<AtomicBool>,
}

pub struct Job {
    pub label: &'static str,
    pub started: Instant,
    cancellation: Cancellation,
}

impl Job {
    /// Nobody waits for the result any more. Verifying, comparing and finding references stop; other
    /// work runs to its end, unseen.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stopped {
    #[error("Cancelled.")]
    Cancelled,
    #[error("Tatin failed at this, which is a bug: {0}")]
    Failed(String),
}

impl Jobs {
    pub fn new(context: egui::Context) -> Self {
        Self { context, running: Arc::default(), has_started_any: Arc::default() }
    }

    pub fn start<T: Send + 'static>(
        &self,
        label: &'static str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        let job = Arc::new(Job { label, started: Instant::now(), cancellation: Cancellation::default() });
        let (sender, result) = channel();
        self.list().push(job.clone());
        self.has_started_any.store(true, Ordering::Relaxed);
        let (jobs, own, failures) = (self.clone(), job.clone(), sender.clone());
        let spawned =
            std::thread::Builder::new().name(label.into()).stack_size(STACK_SIZE).spawn(move || {
                own.cancellation.govern_this_thread();
                let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
                    let text = panic
                        .downcast_ref::<String>()
                        .map(String::as_str)
                        .or(panic.downcast_ref::<&str>().copied());
                    Stopped::Failed(text.unwrap_or("a panic").to_owned())
                });
                // The task may have been dropped, and then nobody listens.
                let _ = sender.send(outcome);
                jobs.finish(&own);
            });
        if let Err(error) = spawned {
            let _ = failures.send(Err(Stopped::Failed(error.to_string())));
            self.finish(&job);
        }
        Task { job, result }
    }

    fn finish(&self, job: &Arc<Job>) {
        self.list().retain(|other| !Arc::ptr_eq(other, job));
        self.context.request_repaint();
    }

    /// Whether a job has started since this was last asked.
    pub fn take_activity(&self) -> bool {
        self.has_started_any.swap(false, Ordering::Relaxed)
    }

    /// The jobs whose results someone waits for, oldest first.
    pub fn awaited(&self) -> Vec<Arc<Job>> {
        self.list().iter().filter(|job| !job.is_cancelled()).cloned().collect()
    }

    fn list(&self) -> MutexGuard<'_, Vec<Arc<Job>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives long parallel work threads of its own. On the shared ones, a keystroke's search would wait behind it.
pub fn aside<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let cancellation = Cancellation::current();
    let share_it = move |_| cancellation.iter().for_each(Cancellation::govern_this_thread);
    match rayon::ThreadPoolBuilder::new().start_handler(share_it).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// The coming result of a job. Dropping it cancels the job.
pub struct Task<T> {
    job: Arc<Job>,
    result: Receiver<Result<T, Stopped>>,
}

impl<T> Task<T> {
    /// The outcome of the task in `slot`, once it has one. The slot is then empty.
    pub fn finished(slot: &mut Option<Self>) -> Option<Result<T, Stopped>> {
        let task = slot.as_ref()?;
        let outcome =
            if task.job.is_cancelled() { Err(Stopped::Cancelled) } else { task.result.try_recv().ok()? };
        *slot = None;
        Some(outcome)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}

/// A value that is worked out again in the background whenever its key changes.
///
/// The last value stays until the next is ready, so that a pane does not flicker.
pub struct Derived<K, T> {
    key: Option<K>,
    task: Option<Task<T>>,
    outcome: Option<Result<Arc<T>, Stopped>>,
    is_new: bool,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { key: None, task: None, outcome: None, is_new: false }
    }
}

impl<K: PartialEq, T: Send + 'static> Derived<K, T> {
    /// `prepare` is called only for a new key, and returns the work to do.
    pub fn update<W>(
        &mut self,
        jobs: &Jobs,
        label: &'static str,
        key: K,
        prepare: impl FnOnce() -> W,
    ) -> Option<Arc<T>>
    where
        W: FnOnce() -> T + Send + 'static,
    {
        if self.key.as_ref() != Some(&key) {
            self.key = Some(key);
            self.task = Some(jobs.start(label, prepare()));
        }
        if let Some(outcome) = Task::finished(&mut self.task) {
            self.outcome = Some(outcome.map(Arc::new));
            self.is_new = true;
        }
        self.value()
    }

    pub fn value(&self) -> Option<Arc<T>> {
        self.outcome.clone()?.ok()
    }

    /// Whether the value, if there is one, belongs to the latest key.
    pub fn is_current(&self) -> bool {
        self.task.is_none()
    }

    /// True once for each value that arrives.
    pub fn take_new(&mut self) -> bool {
        std::mem::take(&mut self.is_new)
    }

    /// Says why there is no value, and offers to try again if the work was stopped.
    pub fn explain(&mut self, ui: &mut egui::Ui) {
        match (&self.task, &self.outcome) {
            (Some(task), _) => super::widgets::notice(ui, &format!("{}…", task.job.label), ""),
            (None, Some(Err(stopped))) => {
                super::widgets::notice(ui, &stopped.to_string(), "");
                if ui.vertical_centered(|ui| ui.button("Try again")).inner.clicked() {
                    self.key = None;
                }
            }
            (None, _) => {}
        }
    }
}

/// A shared value that equals only itself, so that it can key a [`Derived`] without being compared.
pub struct Same<T>(pub Arc<T>);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> std::ops::Deref for Same<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::{Access, Binary, ReferenceKind};

    fn wait<T>(task: Task<T>) -> Result<T, Stopped> {
        let mut slot = Some(task);
        std::iter::repeat_with(|| Task::finished(&mut slot)).flatten().next().unwrap()
    }

    #[test]
    fn a_cancelled_search_stops_and_spoils_no_later_one() {
        let binary = Binary::open("/bin/sh".as_ref(), Access::Read).unwrap();
        let calls = move || {
            let references = aside(|| binary.references_to(binary.find_symbol("free").unwrap()));
            references.iter().filter(|it| it.kind == ReferenceKind::Call).count()
        };
        let (jobs, calls) = (Jobs::new(egui::Context::default()), Arc::new(calls));
        let ((go, gate), (report, count), own) = (channel(), channel(), calls.clone());
        drop(jobs.start("Searching", move || gate.recv().map(|()| report.send(own()))));
        go.send(()).unwrap();
        assert_eq!(count.recv(), Ok(0));
        assert!(wait(jobs.start("Searching", move || calls())).unwrap() > 0);
    }

    #[test]
    fn a_panic_and_a_cancellation_are_outcomes() {
        let jobs = Jobs::new(egui::Context::default());
        assert_eq!(wait::<()>(jobs.start("Failing", || panic!("oh"))), Err(Stopped::Failed("oh".into())));
        let (_sender, never) = channel::<()>();
        let endless = jobs.start("Waiting", move || never.recv());
        jobs.awaited().iter().for_each(|job| job.cancel());
        assert_eq!(wait(endless), Err(Stopped::Cancelled));
    }
}
