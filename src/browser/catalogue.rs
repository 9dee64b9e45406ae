//! The watched APIs, and the sensor script that is made from them.

use std::sync::LazyLock;

use serde_json::{Value, json};

/// The signs of `instrumentation/apis.txt`, and the bits that `sensor.js` knows them by.
const PREFIXES: [(char, u8); 4] = [('*', 2), ('!', 4), ('~', 8), ('?', 16)];
const WRITE: u8 = 1;
const VALUES: [(char, u8); 3] = [('0', 32), ('1', 64), ('r', 128)];

struct Catalogue {
    /// By the number that the sensor reports.
    names: Vec<String>,
    json: Value,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let lines = include_str!("../../instrumentation/apis.txt").lines().filter(|line| !line.starts_with('#'));
    let mut names = Vec::new();
    let mut interfaces = Vec::<(&str, Vec<Value>)>::new();
    for word in lines.flat_map(str::split_whitespace) {
        if let Some(interface) = word.strip_suffix(':') {
            interfaces.push((interface, Vec::new()));
            continue;
        }
        let (interface, members) = interfaces.last_mut().expect("the catalogue starts with an interface");
        let (word, values) = word.split_once('(').unwrap_or((word, ""));
        let name = word.trim_start_matches(PREFIXES.map(|(sign, _)| sign));
        let bits = |text: &str, signs: &[(char, u8)]| -> u8 {
            signs.iter().filter(|(sign, _)| text.contains(*sign)).map(|(_, bit)| bit).sum()
        };
        let marks = bits(word, &PREFIXES) | bits(name, &[('=', WRITE)]) | bits(values, &VALUES);
        members.extend([json!(name.trim_end_matches('=')), json!(marks)]);
        names.push(format!("{interface}.{name}"));
    }
    Catalogue { names, json: json!(interfaces) }
});

pub fn api_name(id: usize) -> Option<&'static str> {
    CATALOGUE.names.get(id).map(String::as_str)
}

/// The script that runs first in every frame and worker. A top-level `const` is no property of the
/// global object, so only code that knows the secret can reach the sensor.
pub fn sensor(secret: &str) -> String {
    format!(
        "'use strict';const {secret}=({})('{secret}',{},{{natives:{},stacks:{},clock:{},disguise:{},luck:{}}});",
        include_str!("../../instrumentation/sensor.js"),
        CATALOGUE.json,
        include_str!("../../instrumentation/natives.js"),
        include_str!("../../instrumentation/stacks.js"),
        include_str!("../../instrumentation/clock.js"),
        include_str!("../../instrumentation/disguise.js"),
        include_str!("../../instrumentation/luck.js"),
    )
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_api_is_wrapped_twice() {
        let mut seen = HashSet::new();
        let repeated: Vec<_> = super::CATALOGUE.names.iter().filter(|name| !seen.insert(*name)).collect();
        assert_eq!(repeated, [""; 0]);
    }
}
