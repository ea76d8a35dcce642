from playwright.sync_api import expect

from outpace.specs.data import Derivation, ReadOptions


def test_each_fault_in_an_upload_is_shown_at_the_field_that_fixes_it(user, history, tmp_path):
    user.press("Upload")
    user.is_told("Files", "Choose a file first")
    (path := tmp_path / "undated.csv").write_text("a")
    user.field("Files").set_input_files(path)
    user.sees("undated.csv")
    path.unlink()
    user.page.get_by_role("radio", name="Returns").check()
    user.press("Upload")
    user.is_told("Files", "Choose it again")
    user.upload({"undated.csv": (100 * history).to_csv(index=False)}, "Returns")
    user.is_told("Periods in a year", "periods_per_year")
    user.field("Periods in a year").fill("12")
    user.press("Upload")
    user.is_told("Unit of returns", "percent")
    user.field("Unit of returns").select_option("Percent")
    user.fits_a_phone()
    user.press("Upload")
    stocks = history["stocks"]
    row = user.page.locator("tr", has_text="stocks")
    expect(row).to_contain_text(f"{(1 + stocks).prod() ** (1 / 20) - 1:.1%}")
    expect(row).to_contain_text(f"{stocks.std() * 12**0.5:.1%}")
    user.was_refused(422, 422)
    user.press("Delete")
    expect(user.page.locator("h1")).to_have_text("Start with your data")
    expect(user.page.get_by_role("link", name="undated")).to_have_count(0)


def test_log_returns_with_no_header_are_read_by_the_options(user):
    user.upload({"log_returns.csv": "2020-01-31,0.1\n2020-02-29,-0.1\n2020-03-31,0\n"}, "Returns")
    user.is_told("Names of the columns", "header=false")
    user.field("Names of the columns").select_option("None: number them")
    user.press("Upload")
    user.is_told("Kind of returns", "logarithmic")
    user.field("Kind of returns").select_option("Logarithmic")
    user.field("Time zone of the market").fill("Asia/Tokyo")
    user.press("Upload")
    expect(user.page.locator("h1")).to_have_text("log_returns")
    user.was_refused(422, 422)
    user.press("Delete")
    expect(user.page.locator("h1")).to_have_text("Start with your data")


def test_every_option_that_an_error_may_name_has_a_field(server):
    for view, options in ("datasets", ReadOptions), ("derive", Derivation):
        source = server.http.get(f"/static/views/{view}.js").text
        assert [name for name in options.model_fields if f'field("/{name}"' not in source] == []


def test_data_sets_of_two_frequencies_are_combined(user):
    user.unfold("How to read it")
    user.follow("combined")
    for sample in "US market", "The S&P 500":
        user.page.get_by_label(sample).check()
    user.press("Make the data set")
    user.is_told("Frequency", "periods in a year differ")
    user.was_refused(422)
    user.field("Frequency").select_option("Monthly")
    user.press("Make the data set")
    expect(user.page.locator("tbody tr")).to_have_count(25)


def test_an_index_is_marked_and_later_rows_are_appended(user, server, history):
    server.client.upload(history[190:], name="Later rows")
    user.unfold("How to read it")
    user.field("Columns that are benchmarks").fill("stocks")
    user.upload({"Earlier rows.csv": history[:200].to_csv()}, "Returns")
    expect(user.page.locator("tbody tr")).to_have_count(3)
    user.page.goto(user.page.url.split("#")[0] + "#/derive")
    for name in "Earlier rows", "Later rows":
        user.page.get_by_label(name).check()
    user.field("Combine").select_option("Append: later rows after earlier ones")
    user.press("Make the data set")
    expect(user.page.locator("tr", has_text="stocks")).to_contain_text("240")
    user.sees("Benchmarks")
