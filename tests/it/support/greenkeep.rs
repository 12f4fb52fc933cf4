use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Once};

use serde_json::Value;
use tempfile::TempDir;

/// What the tools need to reach the package index from this machine.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "PIP_CERT", "PIP_INDEX_URL", "UV_DEFAULT_INDEX",
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "NODE_EXTRA_CA_CERTS",
];

/// The real interpreter goes first: a version manager's shim is slow, and needs the real home folder.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let asked =
        Command::new("python3").args(["-c", "import sys; print(sys._base_executable)"]).output().unwrap();
    let python = PathBuf::from(String::from_utf8(asked.stdout).unwrap().trim());
    let given = std::env::var_os("PATH").unwrap();
    let rest = std::env::split_paths(&given).filter(|folder| !folder.ends_with("shims"));
    std::env::join_paths([python.parent().unwrap().to_owned()].into_iter().chain(rest)).unwrap()
});

/// The binary under test, with a cleared environment and a home folder of its own.
pub struct Greenkeep {
    home: TempDir,
    env: Vec<(OsString, OsString)>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Greenkeep {
    pub fn new() -> Self {
        let greenkeep = Self { home: tempfile::tempdir().unwrap(), env: Vec::new() };
        // Tools take seconds to install, so all tests share them.
        let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
        std::fs::create_dir_all(&tools).unwrap();
        std::fs::create_dir_all(greenkeep.cache()).unwrap();
        std::os::unix::fs::symlink(tools, greenkeep.cache().join("tools")).unwrap();
        // uv remembers there what each interpreter is, and would otherwise start them all in every test.
        let greenkeep = greenkeep.env("UV_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("uv"));
        // No test may reach a `claude` that the machine happens to have.
        let greenkeep = greenkeep.env("GREENKEEP_CLAUDE", "/nonexistent/claude");
        // Nor its desktop, nor a public advisory service.
        greenkeep
            .env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")
            .advisories(super::Advisories::none())
            .npm_advisories(super::NpmRegistry::none())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        if name == "UV_DEFAULT_INDEX" {
            // A test's own index does not have them.
            install_tools();
        }
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn first_on_path(self, folder: PathBuf) -> Self {
        self.env(
            "PATH",
            std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&*PATH))).unwrap(),
        )
    }

    pub fn last_on_path(self, folder: PathBuf) -> Self {
        self.env("PATH", std::env::join_paths(std::env::split_paths(&*PATH).chain([folder])).unwrap())
    }

    pub fn config(self, text: &str) -> Self {
        self.write(".config/greenkeep/config.toml", text);
        self
    }

    /// Writes a file in the home folder.
    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let file = self.home().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text).unwrap();
        file
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn cache(&self) -> PathBuf {
        self.home().join(".cache/greenkeep")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_greenkeep"));
        command.args(args).current_dir(self.home()).env_clear();
        command.envs(KEPT.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", self.home()).env("PATH", &*PATH).env("TZ", "UTC").envs(self.env.iter().cloned());
        command.stdin(std::process::Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::from(self.command(args).output().unwrap())
    }

    /// The report on the first repository, from a run with `--json` that must succeed.
    #[track_caller]
    pub fn report(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).exits(0).json()["repos"][0].take()
    }
}

/// Fills the shared folder with what a project with code and a pin needs.
fn install_tools() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let repo = super::Repo::python().file("a.py", "").file("ci/requirements.txt", "six==1.17.0\n");
        Greenkeep::new().report(&["findings", repo.path(), "--only=lint,vulnerable"]);
    });
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two streams holds these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(said, "{words:?} is not in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON:\n{}\n{}", self.stdout, self.stderr))
    }
}
