"""The source packages. Authors and licences are as each package's own copyright file gives them."""

from typing import NamedTuple


class Package(NamedTuple):
    """A source's version, the copyright holders of the audio taken from it, and its licence."""

    version: str
    author: str
    licence: str


FILLETS = Package("1.0.1-1.1", "ALTAR interactive, Ivo Danihelka and others", "GPL-2.0-only")

DEBIAN = {
    "asterisk-core-sounds-en-g722": Package("1.6.1-1", "Allison Smith", "CC-BY-SA-3.0"),
    "asterisk-core-sounds-fr-g722": Package("1.6.1-1", "June Wallack", "CC-BY-SA-3.0"),
    "asterisk-core-sounds-it-g722": Package("1.6.1-1", "Carlo Flora", "CC-BY-3.0"),
    "asterisk-core-sounds-ru-g722": Package("1.6.1-1", "Maxim Topal", "CC-BY-3.0"),
    "fillets-ng-data-cs": FILLETS,
    "fillets-ng-data-nl": FILLETS,
    "klettres-data": Package("4:22.12.3-1", "Anne-Marie Mahfouf and others", "GPL-2.0-or-later"),
    "ktuberling-data": Package(
        "4:22.12.3-1", "Albert Astals Cid, Éric Bischoff and others", "GPL-2.0-or-later"
    ),
    "tuxpaint-stamps-default": Package("2022.06.04-1", "Bill Kendrick", "GPL-2.0-only"),
    "supertuxkart-data": Package("1.4+dfsg-2", "Alcappuccino", "CC0-1.0"),
    "redeclipse-data": Package("1.6.0-1", "fresco and WIM", "CC-BY-3.0"),
    # Its copyright file names these five together, for a group of files.
    "ufoai-sound": Package(
        "2.5-2", "Manuel Marino, Gren, David Reeves, azrael1322 and Karl Macklin", "CC-BY-3.0"
    ),
}
KOKORO = Package("1.2.1", "hexgrad", "Apache-2.0")
