//! One dry run at a time, in a process of its own, with a log that can be read while it grows.

use std::ffi::OsString;
use std::io::{Read, Seek, SeekFrom};
use std::sync::mpsc;
use std::thread::JoinHandle;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use tempfile::TempPath;

use crate::base::failure::usage;
use crate::base::process::{Cmd, Pass, Status};
use crate::base::text;

/// Of a longer log, the end is shown.
const MAX_SHOWN_LOG_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct DryRuns(Mutex<Option<DryRun>>);

struct DryRun {
    log: TempPath,
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<Ending>>,
    progress: Progress,
}

/// `None` if it was stopped.
type Ending = Result<Option<i32>>;

#[derive(Clone, Default, Serialize)]
pub struct Progress {
    running: bool,
    exit_code: Option<i32>,
    log: String,
}

impl DryRuns {
    pub fn start(&self, args: Vec<OsString>) -> Result<()> {
        let mut slot = self.slot();
        if slot.as_ref().is_some_and(|run| run.progress.running) {
            return Err(usage("a dry run is already in progress", "wait for it, or stop it"));
        }
        let log = tempfile::NamedTempFile::new()?.into_temp_path();
        let command = Cmd::new(std::env::current_exe()?).pass(Pass::Named(&["*"])).args(args).print_to(&log);
        let (stop, stopped) = mpsc::channel();
        // The child dies with the thread that started it, so that thread stays with it.
        let thread = std::thread::spawn(move || {
            Ok(match command.spawn()?.wait_or_wind_down(|| stopped.try_recv().is_ok()) {
                Some(Status::Exited(code)) => Some(code),
                _ => None,
            })
        });
        let progress = Progress { running: true, ..Progress::default() };
        *slot = Some(DryRun { log, stop, thread: Some(thread), progress });
        Ok(())
    }

    pub fn stop(&self) {
        if let Some(run) = &mut *self.slot() {
            let _ = run.stop.send(());
            run.join();
        }
    }

    pub fn progress(&self) -> Result<Progress> {
        let slot = self.slot();
        let Some(run) = &*slot else { return Ok(Progress::default()) };
        let mut file = fs_err::File::open(run.log.to_path_buf())?;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_SHOWN_LOG_BYTES)))?;
        file.read_to_end(&mut bytes)?;
        let log = text::printable(&String::from_utf8_lossy(&bytes)) + &run.progress.log;
        Ok(Progress { log, ..run.progress })
    }

    /// The last run, with its ending taken in if it has one.
    fn slot(&self) -> MutexGuard<'_, Option<DryRun>> {
        let mut slot = self.0.lock();
        slot.iter_mut()
            .filter(|run| run.thread.as_ref().is_some_and(JoinHandle::is_finished))
            .for_each(DryRun::join);
        slot
    }
}

impl DryRun {
    fn join(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        self.progress = match thread.join() {
            Ok(Ok(Some(code))) => Progress { exit_code: Some(code), ..Progress::default() },
            Ok(Err(error)) => Progress { log: format!("error: {error:#}\n"), ..Progress::default() },
            _ => Progress { log: "stopped\n".to_owned(), ..Progress::default() },
        };
    }
}
