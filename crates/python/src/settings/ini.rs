//! The INI dialect of iniconfig, which pytest uses and no crate reads.

use super::options::{Options, entries_of};

/// One section's options, if the file has that section. Fails where iniconfig would.
pub(super) fn section(text: &str, wanted: &str) -> Result<Option<Options>, String> {
    let mut sections: Vec<(&str, Vec<(&str, String)>)> = Vec::new();
    let text = text.replace("\r\n", "\n");
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let line = line.trim_end();
        if line.is_empty() || line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        let wrong = |why: &str| format!("line {number}: {why}");
        let without_comment = line.split(['#', ';']).next().unwrap_or(line).trim_end();
        if let Some(name) = without_comment.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            if sections.iter().any(|(earlier, _)| *earlier == name) {
                return Err(wrong(&format!("the section `{name}` is given twice")));
            }
            sections.push((name, Vec::new()));
            continue;
        }
        let (_, entries) = sections.last_mut().ok_or_else(|| wrong("no section has started"))?;
        if line.starts_with(char::is_whitespace) || line.starts_with('[') {
            let (_, value) =
                entries.last_mut().ok_or_else(|| wrong("this continues no value; unindent it"))?;
            value.extend(["\n", line.trim()]);
            continue;
        }
        let (key, value) =
            line.split_once(['=', ':']).ok_or_else(|| wrong("expected `key = value`"))?;
        if entries.iter().any(|(earlier, _)| *earlier == key.trim()) {
            return Err(wrong(&format!("`{}` is given twice", key.trim())));
        }
        entries.push((key.trim(), value.trim().to_owned()));
    }
    let entries = sections.into_iter().find(|(name, _)| *name == wanted).map(|(_, it)| it);
    Ok(entries.map(|it| {
        it.into_iter().map(|(key, value)| (key.to_owned(), entries_of(key, &value))).collect()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_indented_line_always_continues_a_value() {
        let options = section("[pytest] ; a\r\na =\r\n  [b]\r\n# c\r\n\td\r\ne: f=g", "pytest");
        let options = options.unwrap().unwrap();
        assert_eq!(options["a"], ["[b]", "d"]);
        assert_eq!(options["e"], ["f=g"]);
    }

    #[test]
    fn errors_name_their_line() {
        assert_eq!(
            section("[pytest]\n\na", "pytest").unwrap_err(),
            "line 3: expected `key = value`"
        );
        assert!(section("[pytest]\n a = 1", "pytest").unwrap_err().starts_with("line 2"));
    }
}
