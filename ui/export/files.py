"""The files that the Report page hands over. Drawing libraries load only when needed."""

import base64
import io
import re
import zipfile
from html import escape

from engine import progress
from engine.data.dataset import Dataset
from engine.study import Study
from ui.export.document import Document, Images
from ui.export.report import document
from ui.export.scripts.datafile import copy_of
from ui.views.blocks import Figure

_ZIP64_CELLS = 20_000_000  # enough to pass the 2 GB that a plain zip entry holds


def _image(study: Study, figure: Figure) -> bytes:
    """Drawing is most of a report's cost, so both formats and the previews share each image."""
    from ui.export.images import png

    return study.cached(png, figure.charts, figure.columns)


def _images(study: Study, report: Document) -> Images:
    figures = [part for section in report.sections for part in section.parts if isinstance(part, Figure)]
    return {figure: _image(study, figure) for figure in progress.each(figures)}


def figure_html(study: Study, figure: Figure) -> str:
    """For the page."""
    image, title = base64.b64encode(_image(study, figure)).decode(), escape(figure.title)
    return f'<img alt="{title}" style="width: 100%" src="data:image/png;base64,{image}">'


def report_file(study: Study, ending: str) -> bytes:
    """`ending` is "html" or "docx"."""
    from ui.export.web import html_report
    from ui.export.word import word_report

    report = document(study)
    return {"html": html_report, "docx": word_report}[ending](report, _images(study, report))


def preview(study: Study) -> str:
    # Inside a frame, a link to a section would load the app's own address.
    return re.sub("<nav>.*?</nav>", "", report_file(study, "html").decode(), count=1)


def script_bundle(name: str, script: str, data_name: str, data: Dataset) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, script)
        with archive.open(data_name, "w", force_zip64=data.frame.size > _ZIP64_CELLS) as entry:
            entry.writelines(copy_of(data))
    return file.getvalue()
