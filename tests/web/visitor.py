import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

JOB_MS = 200_000
"""A server's first job may have to compile the kernels."""
MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
"""A name that HTML, embedded JSON or plotly would each act on, if it were not kept as text."""


_FITS = "() => innerWidth <= 360 && document.documentElement.scrollWidth <= innerWidth"


class Visitor:
    """Uses a page as a person does, by its words, and notes what goes wrong behind it."""

    def __init__(self, page, address):
        self.page, self.faults, self._home = page, [], urlsplit(address)
        page.on("console", self._heard)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", self._asked)
        page.on("request", self._sent)
        page.goto(address)

    def _heard(self, message):
        if message.type in ("error", "warning"):
            self.faults.append(message.text)

    def _asked(self, dialog):
        if dialog.type != "confirm":
            self.faults.append(f"A dialog said {dialog.message}")
        dialog.accept()

    def _sent(self, request):
        if urlsplit(request.url.removeprefix("blob:"))[:2] != self._home[:2]:
            self.faults.append(f"A request went to {request.url}")

    def was_refused(self, *statuses):
        """Chromium logs each refusal. These were meant."""
        assert [int(re.search(r"status of (\d+)", each)[1]) for each in self.faults] == [*statuses]
        self.faults.clear()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true").last

    def unfold(self, title):
        self.page.locator("summary", has_text=title).click()

    def sees(self, text, patience=None):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible(
            timeout=patience
        )

    def is_told(self, label, text):
        """That the field is marked, and that its own description holds the error."""
        expect(self.field(label)).to_have_attribute("aria-invalid", "true")
        expect(self.field(label)).to_have_accessible_description(re.compile(re.escape(text)))

    def choose_files(self, files):
        self.field("Files").set_input_files(
            [
                {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
                for name, text in files.items()
            ]
        )

    def upload(self, files, values):
        self.choose_files(files)
        self.page.get_by_role("radio", name=values).check()
        self.press("Upload")

    def report(self):
        """The framed report, once every chart that is open has been drawn."""
        frame = self.page.frame_locator("iframe")
        expect(frame.locator(".verdict h2")).to_be_visible(timeout=JOB_MS)
        expect(frame.locator(".plot:not(details *):not(:has(.trace, .hm))")).to_have_count(0)
        assert frame.locator("img, b").count() == 0
        return frame

    def job(self, server):
        """The one on show."""
        return server.http.get(self.page.url.partition("#")[2]).json()

    def fits_a_phone(self):
        """The visit goes on at that width."""
        self.page.set_viewport_size({"width": 360, "height": 700})
        for frame in self.page.frames:
            frame.wait_for_function(_FITS, polling=20)
