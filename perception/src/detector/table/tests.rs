use jiff::tz::offset;

use super::*;

fn rows(text: &str) -> Result<Vec<Row>, TableError> {
    read(text, &TimeZone::fixed(offset(1)))
}

fn point(time: &str, value: f64) -> Option<(Timestamp, f64)> {
    Some((time.parse().unwrap(), value))
}

fn values(text: &str) -> Vec<f64> {
    rows(text).unwrap().iter().map(|row| row.point.unwrap().1).collect()
}

#[test]
fn every_spelling_gives_the_same_point() {
    for text in [
        "timestamp,value\n2024-01-31 14:00:00,1234.5\n",
        "2024-01-31T13:00:00Z,1234.5",
        "2024-01-31T08:00:00-05:00\t1234.5\r\n",
        "2024-01-31 08:00:00 -0500|1.2345e3\r",
        "2024-01-31 13:00:00 UTC, 1234.5",
        "Load report\nExported,2024-02-01\n\nZeit;Wert\n31.01.2024 14:00;1.234,5\n;\n",
        "sep=;\nwhen;load\n31/01/24 14:00;1 234,5 €",
        "\"Time\",\"Load\"\n\"1/31/2024 2:00 PM\",\"$1,234.50\"",
        "\"Wed, 31 Jan 2024 13:00:00 GMT\",\"1234,5\"",
        "\"January 31, 2024 2:00 pm\",1234.5%",
        "2024/01/31 14:00:00.000,1234.5,",
        "1706706000,1234.5",
        "1706706000000 1234.5",
        "1706706000000000000;1234,5",
        "date,time,load\n2024-01-31,14:00,1234.5",
        ",time,load\n0,2024-01-31 14:00,1234.5",
        "value,host,cores,timestamp\n1234.5,ada,8,2024-01-31 14:00",
        "time,load,note\n2024-01-31 14:00,1234.5,\"two\nlines\"",
    ] {
        let points: Vec<_> = rows(text).unwrap().iter().map(|row| row.point).collect();
        assert_eq!(points, [point("2024-01-31T13:00:00Z", 1234.5)], "{text:?}");
    }
}

#[test]
fn junk_rows_keep_their_place_and_line() {
    let text =
        "timestamp,value\r\noops,n/a\r\n\r\n2024-01-31,NaN\r\n2024-02-01,-2\r\n\r\n\r\n2024-02-30,3\r\n2024-02-03\r\n";
    let expected = [(2, None), (4, None), (5, point("2024-01-31T23:00:00Z", -2.0)), (8, None), (9, None)];
    assert_eq!(rows(text).unwrap(), expected.map(|(line, point)| Row { line, point, step: None }));
    assert_eq!(rows("2024-01-31,\n2024-02-01,1").unwrap().len(), 2);
}

#[test]
fn a_large_value_is_not_taken_for_the_time() {
    assert_eq!(values("bytes,time\n2000000000,1706706000"), [2e9]);
    assert_eq!(values("2000000000,2024-01-31"), [2e9]);
}

#[test]
fn negative_numbers_are_read_in_every_style() {
    assert_eq!(values("2024-01-01,-1e-3\n2024-01-02,−2\n2024-01-03,($3.5)\n2024-01-04,4-"), [-0.001, -2.0, -3.5, -4.0]);
}

#[test]
fn values_with_units_are_brought_to_the_first_unit() {
    assert_eq!(
        values("2024-01-01,0\n2024-01-02,900 MiB\n2024-01-03,1.5 GiB\n2024-01-04,2G"),
        [0.0, 900.0, 1536.0, 2048.0]
    );
    assert_eq!(values("2024-01-01;250ms\n2024-01-02;1,5 s"), [250.0, 1500.0]);
    assert_eq!(values("2024-01-01\t1 MB/s\n2024-01-02\t500 kB/s"), [1.0, 0.5]);
    assert_eq!(values("2024-01-01,-3.5 °C"), [-3.5]);
}

#[test]
fn rows_may_be_numbered_by_step() {
    for text in [
        "step,loss\n100,0.5",
        "Run 7\nepoch;train/global_step;loss\n1;100;0,5",
        "Epoch\tloss_step\n100\t0.5",
        "iter loss\n100 0.5",
        "Step,tokens,value\n100,200000000,0.5",
    ] {
        let read: Vec<_> = rows(text).unwrap().iter().map(|row| (row.step, row.point.unwrap().1)).collect();
        assert_eq!(read, [(Some(100.0), 0.5)], "{text:?}");
    }
    assert_eq!(values("step,tokens\n1,200000000"), [2e8]);
}

#[test]
fn times_go_before_steps() {
    for text in
        ["Wall time,Step,loss\n1706706000,7,0.5", "epoch,load\n1706706000,0.5", "step,at,loss\n7,2024-01-31 14:00,0.5"]
    {
        assert_eq!(rows(text).unwrap()[0].point, point("2024-01-31T13:00:00Z", 0.5), "{text:?}");
    }
}

#[test]
fn one_clear_cell_settles_the_rest() {
    let first = |text| rows(text).unwrap()[0].point;
    assert_eq!(first("01/02/2024 01:00,1\n13/02/2024 01:00,2"), point("2024-02-01T00:00:00Z", 1.0));
    assert_eq!(first("01/02/2024 01:00,1\n01/13/2024 01:00,2"), point("2024-01-02T00:00:00Z", 1.0));
    assert_eq!(values("2024-01-01\t1,234\n2024-01-02\t0,5"), [1.234, 0.5]);
    assert_eq!(values("2024-01-01\t1,234\n2024-01-02\t0.5"), [1234.0, 0.5]);
}

#[test]
fn doubt_is_an_error_that_names_the_line_and_the_value() {
    use TableError::*;
    for (text, error) in [
        ("t,v\n01/01/2024,1\n01/02/2024,1", AmbiguousDate { line: 3, value: "01/02/2024".into() }),
        ("2024-01-01,7\n2024-01-02,\"1,234\"", AmbiguousNumber { line: 2, value: "1,234".into() }),
        ("2024-01-01;1.234", AmbiguousNumber { line: 1, value: "1.234".into() }),
        ("time,cpu,ram\n2024-01-01,1,2", AmbiguousColumn { line: 1, values: vec!["cpu".into(), "ram".into()] }),
        ("time,value\n2024-01-01,1,5", SplitNumber { line: 2, value: "1,5".into() }),
        ("2024-01-01,5 ms\n2024-01-02,7", MixedUnits { line: 2, value: "7".into(), first: "5 ms".into() }),
        ("step,loss,lr\n1,0.5,0.1", AmbiguousColumn { line: 1, values: vec!["loss".into(), "lr".into()] }),
        ("2024-01-01,1\n2024-01-02,\"2\n2024-01-03,3", OpenQuote { line: 2 }),
        ("\nDear diary,\nnothing happened.", NoPoints { line: 2 }),
    ] {
        assert_eq!(rows(text), Err(error), "{text:?}");
    }
}

#[test]
fn an_empty_table_has_no_rows() {
    for text in ["", "\n \n", "timestamp,value\n"] {
        assert_eq!(rows(text), Ok(Vec::new()));
    }
}
