//! Which programs a command line starts.

use crate::syntax::literal::GAP;

/// Programs that run the command given in their own arguments.
const LAUNCHERS: [&[u8]; 8] =
    [b"env", b"exec", b"nice", b"nohup", b"stdbuf", b"sudo", b"time", b"timeout"];
const SHELLS: [&[u8]; 4] = [b"bash", b"dash", b"sh", b"zsh"];

/// The file names, without folder or `.exe`, of the programs that a shell command starts.
pub(crate) fn programs_in_script(script: &[u8]) -> Vec<Vec<u8>> {
    // A backslash is far more often Windows' separator than an escape.
    let script: Vec<u8> =
        script.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    let mut quote = None;
    let commands = script.split(|&byte| {
        match quote {
            Some(open) if byte == open => quote = None,
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            _ => {}
        }
        quote.is_none() && b";&|\n(".contains(&byte)
    });
    commands.flat_map(|command| programs_in_arguments(&split(command))).collect()
}

/// The same for an argument vector.
pub(crate) fn programs_in_arguments(arguments: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut programs = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let is_launcher_option = !programs.is_empty()
            && word
                .first()
                .is_some_and(|&b| b == b'-' || b == GAP && word.len() == 1 || b.is_ascii_digit());
        if word.contains(&b'=') || is_launcher_option {
            continue;
        }
        let name = file_name(word);
        programs.push(name.to_vec());
        if let [_, option, script, ..] = &arguments[index..]
            && SHELLS.contains(&name)
            && option.starts_with(b"-")
            && option.ends_with(b"c")
        {
            programs.extend(programs_in_script(script));
        }
        if !LAUNCHERS.contains(&name) {
            break;
        }
    }
    programs
}

pub(crate) fn split(command: &[u8]) -> Vec<Vec<u8>> {
    shlex::bytes::Shlex::new(command).collect()
}

fn file_name(path: &[u8]) -> &[u8] {
    let name = path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path);
    // An unknown suffix is most likely `.exe`, and an unknown prefix a folder.
    let name = name.strip_suffix(&[GAP]).filter(|rest| !rest.is_empty()).unwrap_or(name);
    let name = name.strip_prefix(&[GAP]).filter(|rest| !rest.is_empty()).unwrap_or(name);
    name.strip_suffix(b".exe").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(script: &str) -> Vec<String> {
        programs_in_script(script.as_bytes())
            .into_iter()
            .map(|name| String::from_utf8(name).unwrap())
            .collect()
    }

    #[test]
    fn finds_the_program_and_not_its_arguments() {
        assert_eq!(programs("A=1 /usr/bin/gdb --batch x"), ["gdb"]);
        assert_eq!(programs("echo 'a; gdb' gdb"), ["echo"]);
        assert_eq!(programs(r#""C:\Program Files\gdb.exe" -x"#), ["gdb"]);
    }

    #[test]
    fn sees_through_lists_launchers_and_shells() {
        assert_eq!(
            programs("cd x && timeout -k 5 60 gdb | tee log"),
            ["cd", "timeout", "gdb", "tee"]
        );
        assert_eq!(programs("bash -lc 'gdb -q'"), ["bash", "gdb"]);
    }
}
