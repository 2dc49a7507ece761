//! What a well-formed number literal is worth.

/// More significant digits than can decide how a double is rounded (767).
const DECISIVE_DIGITS: usize = 800;

/// The nearest double, which is infinite if the number is out of range.
pub(super) fn to_double(literal: &str) -> f64 {
    let parsed =
        if literal.len() > DECISIVE_DIGITS { shorten(literal).parse() } else { literal.parse() };
    parsed.unwrap_or(f64::INFINITY)
}

/// An equivalent literal of bounded length. The standard library stops reading a long exponent,
/// which gives the wrong answer when as long a run of zeros offsets it.
fn shorten(literal: &str) -> String {
    let (sign, unsigned) = literal.split_at(usize::from(literal.starts_with('-')));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let extreme = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
    let exponent = i64::from(exponent.parse().unwrap_or(extreme));

    let digits = mantissa.chars().filter(char::is_ascii_digit);
    let zeros = digits.clone().take_while(|&digit| digit == '0').count();
    let whole_digits = mantissa.find('.').unwrap_or(mantissa.len());
    let exponent = exponent + whole_digits as i64 - zeros as i64;

    let mut significant = digits.skip(zeros);
    let kept: String = significant.by_ref().take(DECISIVE_DIGITS).collect();
    let tie_breaker = u8::from(significant.any(|digit| digit != '0'));
    format!("{sign}0.{kept}{tie_breaker}e{exponent}")
}

/// The length of the number in compact JSON: a 64-bit integer as it is, anything else as the
/// shortest text that gives the same double.
pub(crate) fn rewritten_len(literal: &str) -> usize {
    if literal.parse::<u64>().is_ok() || literal.parse::<i64>().is_ok_and(|value| value != 0) {
        return literal.len();
    }
    let value = to_double(literal);
    let scientific = format!("{:e}", value.abs());
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let unsigned_len = match exponent.parse() {
        // `0.00001` up to `1000000000000000.0`. A whole number keeps its `.0`.
        Ok(-5..=15) => {
            let decimal = value.abs().to_string();
            decimal.len() + if decimal.contains('.') { 0 } else { ".0".len() }
        }
        // `1e-6`, `1.5e+16`
        _ => mantissa.len() + "e+".len() + exponent.trim_start_matches('-').len(),
    };
    usize::from(value.is_sign_negative()) + unsigned_len
}
