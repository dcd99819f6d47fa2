//! `testvet explain`.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use testvet_engine::{Explained, Explanation, Finding, Options, Problem, Workspace};

use crate::args::ExplainArgs;
use crate::check::discover;
use crate::output::{Console, clean, counted, describe_doubt};

/// Of more tests than this, only the number is given.
const MAX_NAMES: usize = 5;

pub(crate) fn run(
    args: &ExplainArgs,
    options: Options,
    console: &mut Console,
) -> Result<(), Problem> {
    let (file, line) = file_and_line(&args.place).ok_or_else(|| {
        Problem::new(format!("`{}` names no line", args.place))
            .with_help("write it as `tests/test_cart.py:12`".to_owned())
    })?;
    let mut options = args.config.applied_to(options);
    options.selection.extend_select.clone_from(&args.extend_select);
    let workspace = Workspace::new(options);
    let target = workspace.absolute(file.as_ref());
    if let Some(problem) = workspace.discover(std::slice::from_ref(&target), false)?.1.pop() {
        return Err(problem);
    }
    if std::fs::read(&target).is_ok_and(|it| line_count(&it) < line as usize) {
        return Err(Problem::in_file(&target, format!("the file has no line {line}")));
    }
    let (own, Explained { matches: mut explanations, mut hidden }) =
        workspace.explain(&target, &target, line)?;
    let mut findings = own.findings;
    // A helper's line is judged in the tests of other files.
    if own.test_count.is_none_or(|count| count == 0) {
        let mut files = discover(&workspace, &[], false)?.0;
        files.retain(|file| *file != target);
        let explain = |file: &std::path::PathBuf| workspace.explain(file, &target, line).ok();
        for (checked, more) in files.par_iter().filter_map(explain).collect::<Vec<_>>() {
            findings.extend(checked.findings);
            explanations.extend(more.matches);
            hidden.extend(more.hidden);
        }
    }
    let is_there = |finding: &Finding| {
        let mut places = finding.related.iter().map(|it| &it.location).chain([&finding.location]);
        places.any(|it| it.path == target && (it.start.line..=it.end.line).contains(&line))
    };
    findings.retain(is_there);
    let count = match findings.len() {
        0 => "no finding".to_owned(),
        count => counted(count, "finding"),
    };
    let mut text = format!("{}:{line}: {count}.\n", console.shown_path(&target));
    for Finding { rule, message, location, .. } in &findings {
        text += &format!("  {}: {rule} {}\n", console.place(location), clean(message));
    }
    let hidden = hidden.iter().filter(|(it, _)| is_there(it));
    let hidden = hidden.map(|(it, by)| {
        format!("  {}: {} is hidden by {by}\n", console.place(&it.location), it.rule)
    });
    text.extend(BTreeSet::from_iter(hidden));
    let tests: BTreeSet<_> = explanations
        .iter()
        .filter(|it| it.is_in_test)
        .filter_map(|it| it.entry.as_deref())
        .collect();
    text += &match tests.len() {
        0 => "No test is known to get to a call or a statement there.\n".to_owned(),
        count => format!("It is reached by {}: {}.\n", counted(count, "test"), names(&tests)),
    };
    text += &describe(&explanations, console);
    console.print(text);
    Ok(())
}

fn line_count(text: &[u8]) -> usize {
    let count = |ending| text.iter().filter(|&&byte| byte == ending).count();
    count(b'\n').max(count(b'\r')) + 1
}

/// A column may follow, as in testvet's own output.
fn file_and_line(place: &str) -> Option<(&str, u32)> {
    let (rest, last) = place.trim_end_matches(':').rsplit_once(':')?;
    let (file, line) = rest
        .rsplit_once(':')
        .filter(|(_, line)| line.parse::<u32>().is_ok())
        .unwrap_or((rest, last));
    Some((file, line.parse().ok().filter(|&line| line > 0)?))
}

fn names(all: &BTreeSet<&str>) -> String {
    let shown: Vec<_> =
        all.iter().take(MAX_NAMES).map(|name| format!("`{}`", clean(name))).collect();
    match all.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// How far a match got: to a hit, to an answer with a reason, or past some predicates.
fn progress(it: &Explanation) -> (bool, bool, usize) {
    (it.stopped_by.is_none(), it.doubt.is_some() || it.remark.is_some(), it.passed)
}

/// For each rule, what stopped the match that got furthest in each test.
pub(crate) fn describe(explanations: &[Explanation], console: &Console) -> String {
    let mut furthest = BTreeMap::<_, &Explanation>::new();
    for explanation in explanations {
        let best = furthest
            .entry((&*explanation.rule, explanation.entry.as_deref()))
            .or_insert(explanation);
        if progress(explanation) > progress(best) {
            *best = explanation;
        }
    }
    let is_one_rule = furthest.keys().map(|(rule, _)| rule).collect::<BTreeSet<_>>().len() == 1;
    let (mut reasons, mut others) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
    for ((rule, entry), explanation) in furthest {
        let got_anywhere = progress(explanation) > (false, false, 0);
        if is_one_rule || got_anywhere {
            reasons.entry((rule, reason(explanation, console))).or_default().extend(entry);
        } else {
            others.insert(rule);
        }
    }
    let mut text = String::new();
    for ((rule, reason), entries) in reasons {
        let place =
            if entries.is_empty() { String::new() } else { format!(", in {}", names(&entries)) };
        text += &format!("\n{rule}{place}:\n{reason}");
        others.remove(rule);
    }
    if !others.is_empty() {
        let rules = Vec::from_iter(others).join(", ");
        text += &format!("\nThe first predicate of these rules doesn't hold: {rules}.\n");
    }
    if explanations.is_empty() {
        text += "No rule's pattern matches there.\n";
    }
    text
}

fn reason(explanation: &Explanation, console: &Console) -> String {
    let Some(predicate) = &explanation.stopped_by else {
        return "  every predicate holds\n".to_owned();
    };
    let answer = if explanation.is_unknown { "unknown" } else { "false" };
    let mut text = format!("  {} is {answer}\n", clean(predicate));
    if let Some(doubt) = &explanation.doubt {
        text += &format!("  {}\n", describe_doubt(doubt));
    } else if let Some((remark, location)) = &explanation.remark {
        let place = location
            .as_ref()
            .map(|it| format!(", {}:{}", console.shown_path(&it.path), it.start.line));
        text += &format!("  {}{}\n", clean(remark), place.unwrap_or_default());
    }
    text
}
