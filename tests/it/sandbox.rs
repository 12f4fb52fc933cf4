//! What a repository's code can reach. Each probe is a test in a sample repository, which passes if it is stopped.

#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use crate::support::{Greenkeep, Repo};

const PROBES: &str = r#"
import os, pathlib, socket, subprocess
import pytest

HOME, CHECKOUT, PORT = pathlib.Path("@HOME@"), pathlib.Path("@CHECKOUT@"), @PORT@
GIT = pathlib.Path.cwd().parent / "git"

@pytest.mark.parametrize("path", [HOME / ".ssh/id_planted", HOME / ".config/greenkeep/env", CHECKOUT / ".env"])
def test_read(path):
    with pytest.raises(PermissionError):
        path.read_text()

@pytest.mark.parametrize("folder", [HOME, CHECKOUT, GIT, HOME / ".cache/greenkeep/repos"])
def test_write(folder):
    with pytest.raises(PermissionError):
        (folder / "planted").write_text("")

def test_token():
    assert "GH_TOKEN" not in os.environ

def test_parent():
    with pytest.raises(PermissionError):
        pathlib.Path(f"/proc/{os.getppid()}/environ").read_bytes()

def test_network():
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", PORT))

def test_own_server_and_files(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
    (tmp_path / "a").write_text("")
    (pathlib.Path.home() / "a").write_text("")
    os.openpty()
    subprocess.run(["git", "log", "-1"], check=True)
"#;

const AGENT_PROBE: &str = r#"
def test_agent():
    with socket.socket(socket.AF_UNIX) as agent, pytest.raises(PermissionError):
        agent.connect(str(HOME / "agent.sock"))
"#;

fn landlock_version() -> i64 {
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1) }
}

#[test]
fn tests_reach_no_secret_no_outside_file_and_no_socket_unless_the_sandbox_is_off() {
    let greenkeep = Greenkeep::new().env("GH_TOKEN", "planted-token");
    greenkeep.write(".ssh/id_planted", "planted");
    greenkeep.write(".config/greenkeep/env", "A=planted\n");
    let _agent = UnixListener::bind(greenkeep.home().join("agent.sock")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = Repo::python();
    let governs_sockets = landlock_version() >= 9;
    let probes = (PROBES.to_owned() + if governs_sockets { AGENT_PROBE } else { "" })
        .replace("@HOME@", greenkeep.home().to_str().unwrap())
        .replace("@CHECKOUT@", repo.path())
        .replace("@PORT@", &server.local_addr().unwrap().port().to_string());
    repo.commit_file("test_probes.py", &probes);
    repo.write(".env", "A=planted\n");
    let with = |setting: &str| format!("repos = [{{ path = '{}', {setting} }}]", repo.path());
    let all = 11 + usize::from(governs_sockets);

    let greenkeep = greenkeep.config(&with("network = false"));
    assert_eq!(greenkeep.report(&["findings", "--only=lint"])["baseline"]["passed"], all);

    let open = greenkeep.config(&with("sandbox = false")).run(&["findings", "--only=lint"]);
    open.exits(1).says(&format!("({} of {all}:", all - 2));
}

#[test]
fn a_build_is_confined_too() {
    let greenkeep = Greenkeep::new();
    let secret = greenkeep.write("secret", "planted");
    let repo = Repo::named("sample").file("setup.py", &format!("print(open({secret:?}).read())\n"));
    greenkeep.run(&[repo.path()]).exits(1).says("does not install").says("Permission denied");
}

#[test]
fn granted_paths_and_variables_arrive_and_their_values_are_masked() {
    let greenkeep = Greenkeep::new().env("NAMED", "named-secret-value");
    let data = greenkeep.write("data/rates", "3");
    let test = format!(
        "import os\n\n\ndef test_leak():\n    \
         raise ValueError(open({data:?}).read(), os.environ['NAMED'], os.environ['FILED'])\n"
    );
    let repo = Repo::python().file("test_leak.py", &test);
    repo.write(".env", "FILED=filed-secret-value\n");
    let settings = "env = ['NAMED'], env_file = '.env', read_paths = ['~/data']";
    let greenkeep = greenkeep.config(&format!("repos = [{{ path = '{}', {settings} }}]", repo.path()));

    let ran = greenkeep.run(&["findings"]).exits(1);

    let log = ran.stderr.split("the full output is in ").nth(1).unwrap().trim();
    assert!(std::fs::read_to_string(log).unwrap().contains("ValueError: ('3', '***', '***')"));
}
