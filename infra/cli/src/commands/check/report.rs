//! A verification, for a person at a terminal.

use std::fmt;

use meterline_brief::{
    Brief,
    report::{self, Finding, Group},
};
use serde_json::Value;

use crate::output::cell;

pub struct Report<'a> {
    pub brief: &'a Brief,
    pub answer: &'a Value,
    pub findings: &'a [Finding<'a>],
}

fn text(value: &Value) -> String {
    cell(&report::text(value))
}

fn write_finding(f: &mut fmt::Formatter<'_>, finding: &Finding<'_>) -> fmt::Result {
    let (place, written) = (&finding.place, cell(&finding.written()));
    if finding.is_quote() {
        let more = if written.chars().count() > 70 { "…" } else { "" };
        let cited = text(&finding.json["subject"]["citation"]);
        let cited = if cited.is_empty() { cited } else { format!(" ({cited})") };
        writeln!(f, "  {place}: “{written:.70}{more}”{cited}")?;
    } else {
        writeln!(f, "  {place}: {written}")?;
    }
    if finding.group >= Group::Unattributed {
        return Ok(());
    }
    writeln!(f, "      {}: {}", cell(&finding.name()), finding.meaning())?;
    finding.remarks().iter().try_for_each(|remark| writeln!(f, "      {}", cell(remark)))?;
    finding
        .passage()
        .map_or(Ok(()), |passage| writeln!(f, "      The case reads: {}", cell(&passage)))
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { brief, answer, findings } = self;
        for findings in findings.chunk_by(|a, b| a.group == b.group) {
            let first = &findings[0];
            writeln!(f, "{} ({})", first.group.title(), findings.len())?;
            if matches!(first.group, Group::Unattributed | Group::Listed) {
                writeln!(f, "  {}: {}", first.name(), first.meaning())?;
            }
            findings.iter().try_for_each(|finding| write_finding(f, finding))?;
            writeln!(f)?;
        }
        if !brief.scanned_pages.is_empty() {
            let pages: Vec<_> = brief.scanned_pages.iter().map(usize::to_string).collect();
            writeln!(f, "Pages that are pictures, and were not read: {}.", pages.join(", "))?;
        }
        writeln!(f, "{}", text(&answer["coverage"]["note"]))?;
        match answer["meter"]["replayed"] == true {
            true => write!(f, "This is an earlier answer, replayed free; --fresh checks again.")?,
            false if answer["meter"]["charged"] == "1" => write!(f, "Charged 1 credit.")?,
            false => write!(f, "Charged {} credits.", text(&answer["meter"]["charged"]))?,
        }
        write!(f, " Audit record {}.", text(&answer["audit"]["id"]))
    }
}
