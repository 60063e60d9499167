"""Sphinx settings. The pages load nothing from the network, so the book works from a folder."""

import base64
import hashlib
import json
import logging
import re
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import fromstring, tostring

from docutils import nodes
from latex2mathml.converter import convert

from swarmlens.book.runs import start_quickly
from swarmlens.book.runs.listing import condensed

start_quickly()

project = "swarmlens"
author = "the swarmlens authors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["contents.md", "handout.md", "**/.ipynb_checkpoints"]

nb_execution_mode = "off"  # papermill has already run the chapters
nb_render_markdown_format = "myst"
nb_merge_streams = True
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
add_module_names = False  # a heading gives the name that users type
autodoc_mock_imports = ["stable_baselines3"]  # optional, but `load_model` is always documented
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
napoleon_attr_annotations = False
default_role = "literal"  # in a docstring, `name` is code

html_theme = "sphinx_book_theme"
html_title = "swarmlens"
html_static_path = ["_static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
html_favicon = "_static/icon.svg"
html_math_renderer = "mathml"
html_show_copyright = False
html_use_index = False
html_scaled_image_link = False  # book.js enlarges figures in place
html_sourcelink_suffix = ""
html_context = {"default_mode": "auto"}
html_theme_options = {"navbar_persistent": [], "use_fullscreen_button": False}


def mathml(latex, display):
    """MathML that is spaced as TeX would space it."""
    # Only \left and \right stretch a bracket: without a maths font, others sink below the line.
    latex = re.sub(r"\\[bB]igg?[lr]?\b", "", latex)
    latex = re.sub(r"\\(arg|cos|exp|ln|log|sin|tanh?)(?![a-zA-Z])", r"\\operatorname{\1}", latex)
    root = fromstring(convert(latex, xmlns="", display=display))
    for sign in root.iter("mi"):
        if sign.text == "±":
            sign.tag = "mo"
    for sign in root.iter("mo"):
        if sign.text in ("|", "‖") and "fence" not in sign.attrib:
            sign.attrib.update(stretchy="false", lspace="0", rspace="0")
    for raised in root.iter("msup"):
        if raised[1].text == "′":  # a prime is drawn raised already
            raised.tag, raised[1].tag = "mrow", "mtext"
    for row in root.iter("mrow"):
        space_functions(row)
        attach_signs(row)
    return tostring(root, encoding="unicode")


def space_functions(row):
    """A thin space parts a function's name from its neighbours, unless they are signs."""
    for before, item, after in zip([None, *row], row, [*row[1:], None], strict=False):
        name = item[0] if item.tag in ("msub", "msup", "munder") else item
        if name.tag == "mo" and re.fullmatch("[a-zA-Z]{2,}", name.text or ""):
            bracket = after is None or "".join(after.itertext()).startswith(("(", "["))
            sign = before is None or (before.tag == "mo" and before.text not in ")]")
            name.set("lspace", "0" if sign else "0.17em")
            name.set("rspace", "0" if bracket else "0.17em")


def attach_signs(row):
    """A minus that subtracts from nothing is set against its number."""
    for before, item in pairwise(row):
        follows_sign = before.tag == "mo" and before.text not in ")]}|‖′!"
        if item.tag == "mo" and item.text in ("−", "+", "±") and follows_sign:
            item.set("form", "prefix")


def inline_maths(writer, node):
    writer.body.append(mathml(node.astext(), "inline"))
    raise nodes.SkipNode


def block_maths(writer, node):
    """Formulas that stand side by side are set apart, so that a phone can stack them."""
    latex = node.astext()
    parts = [latex] if "\\begin" in latex else latex.split("\\qquad")
    formulas = "".join(mathml(part, "block") for part in parts if part.strip())
    writer.body.append(f'<span class="equation">{formulas}</span>')
    raise nodes.SkipNode


def describe_figures(app, doctree):
    """Carry each output's alt text over to its image, which myst-nb names after its checksum."""
    path = Path(app.env.doc2path(app.env.docname))
    cells = json.loads(path.read_bytes())["cells"] if path.suffix == ".ipynb" else []
    alts = {
        hashlib.sha256(base64.b64decode(output["data"]["image/png"])).hexdigest(): alt
        for cell in cells
        for output in cell.get("outputs", [])
        if (alt := output.get("metadata", {}).get("image/png", {}).get("alt"))
    }
    for image in doctree.findall(nodes.image):
        if alt := alts.get(Path(image["uri"]).stem):
            image["alt"] = alt


def condense_code(app, doctree):
    """The prose and captions follow as output, so the page does not print them twice."""
    for cell in list(doctree.findall(nodes.container)):
        if "cell_input" in cell["classes"]:
            exercise = "tag_exercise" in cell.parent["classes"]
            if code := cell.astext() if exercise else condensed(cell.astext()):
                cell[0].replace_self(nodes.literal_block(code, code, language="ipython3"))
            else:
                cell.parent.remove(cell)


def embed_diagrams(app, error):
    """A downloaded notebook has no folder of diagrams beside it, so it carries its own."""

    def embedded(link):
        drawing = Path(app.srcdir, "notebooks", link[1]).read_bytes()
        return f"](data:image/svg+xml;base64,{base64.b64encode(drawing).decode()})"

    for path in Path(app.outdir).glob("_sources/notebooks/*.ipynb"):
        text = re.sub(r"\]\((diagrams/[\w-]+\.svg)\)", embedded, path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")


def write_twins(app, error):
    """Each page and source as a script, which search and downloads can load from a folder."""
    site = Path(app.outdir)
    for path in [*site.rglob("*.html"), *site.glob("_sources/**/*.*")]:
        script = f"document.currentScript.contents = {json.dumps(path.read_text('utf-8'))};"
        path.with_name(f"{path.name}.js").write_text(script, encoding="utf-8")


def setup(app):
    # A class may have added no chapters, or removed a whole part.
    contents = logging.getLogger("sphinx.sphinx.directives.other")
    contents.addFilter(lambda record: getattr(record, "subtype", "") != "empty_glob")
    app.connect("doctree-read", condense_code)
    app.add_html_math_renderer("mathml", (inline_maths, None), (block_maths, None))
    app.connect("doctree-read", describe_figures, priority=400)
    app.connect("build-finished", embed_diagrams, priority=400)
    app.connect("build-finished", write_twins)
