from wiretest.reports.pages.listings import list_json, side_by_side


def test_a_long_listing_shows_only_the_lines_near_a_change():
    before = list(range(100))
    rows = side_by_side(list_json(before), list_json([*before[:50], "new", *before[51:]]))
    assert [row.skipped for row in rows] == [46, *[0] * 11, 45]
    assert ["".join(row.after) for row in rows if row.is_changed] == ['  "new",']
