//! Repositories that are not Python.

use crate::support::{Greenkeep, Repo};

#[test]
fn a_repository_of_no_known_stack_has_no_tests() {
    let repo = Repo::named("site").file("index.html", "<h1>Hello</h1>\n");
    assert_eq!(Greenkeep::new().report(&["run", repo.path()])["baseline"]["status"], "no-tests");
}

#[test]
fn configured_commands_install_and_test() {
    let repo = Repo::named("tool").file("check.sh", "test -f installed\n");
    let run = |commands: &str| {
        let config = format!("repos = [{{ path = '{}', commands = {{ {commands} }} }}]", repo.path());
        Greenkeep::new().config(&config).run(&["run"])
    };
    run("install = 'touch installed', test = 'sh check.sh'").exits(0);
    run("test = 'sh check.sh'").exits(1).says("the tests fail before any change").says("commands.test");
    run("install = 'no-such-installer'").exits(1).says("commands.install");
}
