//! Bounds the memory that MessagePack from another machine can take. One byte of it may stand for a
//! whole request with every field left out, so its length says little.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// About what any value takes once it is read, and what a map or a list takes, since it may be a struct.
const VALUE_BYTES: u64 = 16;
const STRUCT_BYTES: u64 = 256;

/// Fails if the values, apart from their texts, may take more than about `limit` bytes.
pub fn check(plain: &[u8], limit: u64) -> Result<(), rmp_serde::decode::Error> {
    if plain.len() as u64 <= limit / (VALUE_BYTES + STRUCT_BYTES) {
        return Ok(());
    }
    Room(&Cell::new(limit)).deserialize(&mut rmp_serde::Deserializer::from_read_ref(plain))
}

/// The bytes that are left.
#[derive(Clone, Copy)]
struct Room<'a>(&'a Cell<u64>);

impl Room<'_> {
    fn take<E: Error>(self, bytes: u64) -> Result<(), E> {
        let left = self.0.get().checked_sub(bytes).ok_or_else(|| E::custom("it holds too many values"))?;
        self.0.set(left);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Room<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        self.take(VALUE_BYTES)?;
        value.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: Error>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Room<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a part of a visit")
    }

    pass_over!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));
    pass_over!(visit_str(&str), visit_bytes(&[u8]));

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(self)?.is_some() {}
        self.take(STRUCT_BYTES)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while map.next_entry_seed(self, self)?.is_some() {}
        self.take(STRUCT_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use crate::store::{pack, unpack_at_most};
    use crate::visit::{Request, Visit};

    const LIMIT: u64 = 1 << 20;

    #[test]
    fn few_bytes_that_stand_for_very_many_requests_are_refused() {
        let empty_requests = [&b"\x81\xa8requests\xdc\xff\xff"[..], &[0x80; 0xffff]].concat();
        let packed = zstd::bulk::compress(&empty_requests, 1).unwrap();
        assert_eq!(unpack_at_most(&packed, u64::MAX).unwrap().requests.len(), 0xffff);
        assert!(unpack_at_most(&packed, LIMIT).unwrap_err().to_string().contains("too many values"));
    }

    #[test]
    fn visit_with_long_texts_is_read() {
        let request = Request { url: "a".repeat(9000), ..Request::default() };
        let visit = Visit { requests: vec![request; 100], started: -1, ..Visit::default() };
        assert!(unpack_at_most(&pack(&visit).unwrap(), LIMIT).unwrap() == visit);
    }
}
