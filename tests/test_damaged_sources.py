from tools.damage import try_one


def test_damaged_samples_are_ported_soundly_or_refused():
    assert {fate for _, fate in map(try_one, range(30))} == {"ported", "refused"}
