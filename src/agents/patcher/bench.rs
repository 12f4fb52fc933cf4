//! Runs an agent's declared commands in the sandbox, and measures its work.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::relay::Relay;
use crate::agents::lighthouse::{self, Lighthouse};
use crate::agents::{Assignment, BUILD, Figures, MEASURE, SERVE, SETUP};
use crate::base::process::{Cmd, Network, Output, Protection, Running, Status, search_path};
use crate::config::Secrets;
use crate::pipeline::context::Context;
use crate::toolchain::{self, Access};
use crate::workspace::Workspace;

const SERVER_PATIENCE: Duration = Duration::from_secs(120);

/// What a command printed, or how it failed in words that begin with its name.
pub type Ran<T> = Result<T, String>;

pub struct Measurement {
    pub figures: Figures,
    pub printed: String,
}

pub struct Bench<'a> {
    workspace: &'a Workspace,
    assignment: &'a Assignment,
    /// The commands by name. Their lines come from the base commit, and foreign text reaches them only in variables.
    commands: BTreeMap<&'a str, Cmd>,
}

struct Server {
    running: Running,
    relay: Relay,
}

impl<'a> Bench<'a> {
    pub fn new(context: &Context<'a>, secrets: &Secrets, assignment: &'a Assignment) -> Result<Self> {
        let workspace = context.workspace;
        let project = &context.workspace.project;
        let agent = &assignment.agent;
        let variables = agent.variables(project, context.config, secrets)?;
        let uses_lighthouse = agent.brief.commands.values().any(|line| line.contains("greenkeep lighthouse"));
        let lighthouse = uses_lighthouse.then(|| Lighthouse::prepare(&project.paths.tools())).transpose()?;
        let greenkeep = std::env::current_exe()?;
        let off_path = greenkeep.parent().filter(|folder| !search_path().iter().any(|entry| entry == folder));
        let is_confined = project.settings.sandbox && Protection::here().files;
        let mut commands = BTreeMap::new();
        for (name, line) in &agent.brief.commands {
            // The setup runs before any edit, so it alone may write the package cache.
            let access = if name == SETUP { Access::Install } else { Access::Agent };
            let command =
                off_path.into_iter().fold(toolchain::shell(project, line, access), Cmd::prepend_path);
            let command = (workspace.toolchain.environment.equip(command)?)
                .reading(lighthouse.iter().flat_map(Lighthouse::folders).chain([greenkeep.as_path()]))
                .cwd(workspace.checkout().root())
                .envs(variables.iter().cloned())
                .envs(lighthouse.iter().flat_map(Lighthouse::variables))
                .envs(is_confined.then_some((lighthouse::CONFINED_VARIABLE, "1")))
                .env("TARGET", assignment.name());
            commands.insert(name.as_str(), command);
        }
        Ok(Self { workspace, assignment, commands })
    }

    /// A command that the brief does not declare has nothing to do.
    pub fn run(&self, name: &str) -> Result<Ran<String>> {
        Ok(match self.command(name) {
            Some(command) => self.judge(name, &command.run()?),
            None => Ok(String::new()),
        })
    }

    /// Builds the work tree as it is now, serves that build, and takes the samples.
    pub fn measure(&self, label: &str) -> Result<Ran<Measurement>> {
        if let Err(failure) = self.run(BUILD)? {
            return Ok(Err(failure));
        }
        let server = match self.command(SERVE).map(|command| self.serve(command)).transpose()?.transpose() {
            Ok(server) => server,
            Err(failure) => return Ok(Err(failure)),
        };
        let measurement = self.sample(label, server.as_ref().map(|server| server.relay.port))?;
        let Some(Server { running, relay }) = server else { return Ok(measurement) };
        let ending = running.status_within(Duration::ZERO)?;
        let served = running.finish(ending.unwrap_or(Status::Killed))?;
        self.workspace.trail.record("serve.log", &served.log());
        Ok(match measurement {
            _ if ending.is_some() => {
                Err(format!("`{SERVE}` ended too early, and {}", self.complaint(&served)))
            }
            Ok(_) if !relay.was_visited() => {
                Err(format!("`{MEASURE}` never visited $URL, so it did not measure this build"))
            }
            measurement => measurement,
        })
    }

    fn sample(&self, label: &str, port: Option<u16>) -> Result<Ran<Measurement>> {
        let brief = &self.assignment.agent.brief;
        let Some(command) = self.command(MEASURE) else { return Ok(Err(format!("there is no `{MEASURE}`"))) };
        let mut command = command.env("LABEL", label);
        if let Some(port) = port {
            command = self.on_host_loopback(command, Some(port)).envs(self.address(port));
        }
        let mut measurement = Measurement { figures: Figures::default(), printed: String::new() };
        while measurement.figures.sample_count() < brief.samples {
            let output = command.run()?;
            let read = self.judge(MEASURE, &output).and_then(|_| {
                let figures = Figures::parse(&output.stdout_text(), brief.better);
                figures
                    .and_then(|more| measurement.figures.absorb(more))
                    .map_err(|why| format!("`{MEASURE}` {why}"))
            });
            if let Err(failure) = read {
                return Ok(Err(failure));
            }
            measurement.printed = output.stdout_text();
        }
        Ok(Ok(measurement))
    }

    fn serve(&self, command: Cmd) -> Result<Ran<Server>> {
        if self.is_offline() && !Protection::here().can_serve {
            return Ok(Err(format!(
                "`{SERVE}` cannot be reached in this system's sandbox; set `network = true` for this repository"
            )));
        }
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let running = self.on_host_loopback(command, None).envs(self.address(port)).spawn()?;
        // A server told to listen on `localhost` may take either.
        let addresses: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
        let started = Instant::now();
        loop {
            if let Some(address) = addresses.into_iter().find(|address| TcpStream::connect(address).is_ok()) {
                return Ok(Ok(Server { running, relay: Relay::to(address)? }));
            }
            let late = (started.elapsed() > SERVER_PATIENCE).then_some(Status::TimedOut);
            if let Some(status) = running.status_within(Duration::from_millis(50))?.or(late) {
                return Ok(Err(format!(
                    "`{SERVE}` never listened on $PORT, and {}",
                    self.complaint(&running.finish(status)?)
                )));
            }
        }
    }

    /// A private loopback would keep `serve`, the relay and `measure` apart.
    fn on_host_loopback(&self, command: Cmd, granted_port: Option<u16>) -> Cmd {
        if self.is_offline() { command.network(Network::HostLoopback { granted_port }) } else { command }
    }

    fn is_offline(&self) -> bool {
        self.workspace.project.is_offline()
    }

    /// How a command failed, with the remedy if the sandbox may be the cause.
    fn complaint(&self, output: &Output) -> String {
        let loopback = Protection::here().loopback;
        if self.is_offline() && loopback.may_have_stopped(&output.log()) {
            format!("{}\n({})", output.complaint(), loopback.advice())
        } else {
            output.complaint()
        }
    }

    fn address(&self, port: u16) -> [(&'static str, String); 2] {
        let page = self.assignment.target.as_ref().and_then(|target| target.page.as_deref());
        [("PORT", port.to_string()), ("URL", format!("http://127.0.0.1:{port}{}", page.unwrap_or("/")))]
    }

    fn command(&self, name: &str) -> Option<Cmd> {
        self.commands.get(name).cloned().inspect(|_| tracing::info!("running the agent's `{name}`"))
    }

    fn judge(&self, name: &str, output: &Output) -> Ran<String> {
        // Other names are foreign text, and unfit for a file.
        let entry = if [SETUP, BUILD, MEASURE].contains(&name) { name } else { "command" };
        self.workspace.trail.record(&format!("{entry}.log"), &output.log());
        if output.success() {
            return Ok(output.log());
        }
        // The setup has the network, as an install does.
        let complaint = if name == SETUP { output.complaint() } else { self.complaint(output) };
        Err(format!("`{name}` {complaint}"))
    }
}
