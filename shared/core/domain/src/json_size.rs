//! How large a tree some JSON would make, found without making it.

/// It is exact for valid JSON.
pub struct JsonSize {
    pub depth: usize,
    pub values: usize,
    /// Those of the values that are numbers without a sign in a list.
    pub listed_numbers: usize,
}

impl JsonSize {
    pub fn of(json: &[u8]) -> Self {
        let (mut size, mut depth) = (Self { depth: 0, values: 1, listed_numbers: 0 }, 0_usize);
        let (mut rest, mut previous) = (json, b' ');
        while let [byte, after @ ..] = rest.trim_ascii_start() {
            rest = after;
            match byte {
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                b'"' => rest = after_string(rest),
                b'0'..=b'9' if matches!(previous, b'[' | b',') => size.listed_numbers += 1,
                _ => {}
            }
            let first = matches!(previous, b'[' | b'{') && !matches!(byte, b']' | b'}');
            size.values += usize::from(first || *byte == b',');
            (size.depth, previous) = (size.depth.max(depth), *byte);
        }
        size
    }
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}
