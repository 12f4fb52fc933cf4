//! `greenkeep lighthouse`.

use anyhow::Result;
use clap::Args;
use serde_json::json;
use url::Url;

use super::{Exit, Global, output};
use crate::agents::lighthouse::{self, Lighthouse, Summary};
use crate::base::failure::usage;
use crate::config::Paths;

#[derive(Args)]
pub struct LighthouseArgs {
    /// The page to measure
    #[arg(long, value_parser = page)]
    url: Url,
    /// Save the result under this name, such as round-2
    #[arg(long, value_parser = label)]
    label: Option<String>,
    /// Show the change against the result with this label
    #[arg(long, value_name = "LABEL", value_parser = label)]
    compare: Option<String>,
    /// How many times to run Lighthouse
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=15))]
    runs: u32,
    /// Measure as a desktop, and not as a phone
    #[arg(long)]
    desktop: bool,
}

fn page(given: &str) -> Result<Url, &'static str> {
    let url = Url::parse(given).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or("write a whole address, such as http://127.0.0.1:3000/pricing")
}

fn label(given: &str) -> Result<String, &'static str> {
    let is_plain = given.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_plain && (1..=100).contains(&given.len()))
        .then(|| given.to_owned())
        .ok_or("use letters, digits and dashes")
}

pub fn lighthouse(args: &LighthouseArgs, global: &Global) -> Result<Exit> {
    let paths = Paths::discover()?;
    paths.create_cache();
    let folder = paths.cache.join("lighthouse");
    let file = |label: &str| folder.join(format!("{label}.json"));
    let load = |label: &String| {
        let saved =
            fs_err::read(file(label)).ok().and_then(|saved| serde_json::from_slice::<Summary>(&saved).ok());
        saved.ok_or_else(|| {
            usage(format!("no result has the label {label}"), format!("make one with --label {label}"))
        })
    };
    let earlier = args.compare.as_ref().map(load).transpose()?;
    let summary = Lighthouse::prepare(&paths.tools())?.measure(&args.url, args.runs, args.desktop)?;
    if let Some(label) = &args.label {
        fs_err::create_dir_all(&folder)?;
        fs_err::write(file(label), serde_json::to_vec(&summary)?)?;
    }
    if global.json {
        let mut fields = serde_json::to_value(&summary)?;
        fields["label"] = json!(args.label);
        fields["compare"] = json!(args.compare);
        fields["change"] = json!(earlier.map(|earlier| summary.change_since(&earlier)));
        output::print_json(&fields)?;
    } else {
        output::print(&(lighthouse::render(&summary, args.compare.as_deref().zip(earlier.as_ref())) + "\n"))?;
    }
    Ok(Exit::Done)
}
