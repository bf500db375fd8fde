"""The photo benchmarks on disk. Domains are found by name, never by sort order."""

from pathlib import Path

import orjson

from dabench.acquisition import image_folder
from dabench.acquisition.base import Census, Collection, Transfer, copy, nearby, subfolders
from dabench.errors import UserError
from dabench.files import walk
from dabench.names import fold


class ImageBenchmark(Collection):
    """A tree of DOMAIN/CLASS/IMAGE."""

    def locate(self, data_dir: Path) -> Path | None:
        """The first folder with one of its names."""
        return next(iter(self.homes(data_dir)), None)

    def domain_folders(self, folders: list[Path]) -> dict[str, Path]:
        """Each domain's folder, in or a few levels below some folders."""
        aliases = self.facts.get("domain_aliases", {})
        names = {
            fold(spelling): domain
            for domain in self.facts["counts"]
            for spelling in (domain, *aliases.get(domain, []))
        }
        found: dict[str, Path] = {}
        for folder in nearby(folders, 4):
            if (domain := names.get(fold(folder.name))) and subfolders(folder):
                found.setdefault(domain, folder)
            if len(found) == len(self.facts["counts"]):
                return {domain: found[domain] for domain in self.facts["counts"]}
        missing = ", ".join(domain for domain in self.facts["counts"] if domain not in found)
        raise UserError(f"found no folder for {missing} in {', '.join(map(str, folders))}")

    def arrange(self, found: list[Path], into: Path, transfer: Transfer) -> None:
        """Put each domain's folder under its standard name."""
        for domain, folder in self.domain_folders(found).items():
            transfer(folder, into / domain)

    def census(self, root: Path, thorough: bool = False) -> Census:
        """The images by domain and class."""
        return image_folder.scan(self.domain_folders([root])).census(thorough)


class TerraIncognita(ImageBenchmark):
    """Four cameras and ten classes of Caltech Camera Traps (Beery et al. 2018)."""

    def arrange(self, found: list[Path], into: Path, transfer: Transfer) -> None:
        """Sort the raw images into classes by their annotations."""
        files = {entry.name: Path(entry.path) for folder in found for entry in walk(folder)}
        annotations = [path for name, path in files.items() if name.endswith("_annotations.json")]
        if not annotations:
            super().arrange(found, into, transfer)
        for path in annotations:
            notes = orjson.loads(path.read_bytes())
            images = {image["id"]: image for image in notes["images"]}
            categories = {category["id"]: category["name"] for category in notes["categories"]}
            for annotation in notes["annotations"]:
                image, name = images[annotation["image_id"]], categories[annotation["category_id"]]
                domain, file = f"location_{image['location']}", Path(image["file_name"]).name
                if domain in self.facts["counts"] and name in self.facts["keep"]:
                    if file not in files:
                        raise UserError(f"{path.name} lists {file}, which is not among the images")
                    # An image of two species belongs to both classes, so it cannot be moved.
                    copy(files[file], into / domain / name / file)

    def mismatch(self, counts: dict[str, dict[str, int]]) -> str | None:
        """Today's download is whole too, though it is smaller than the paper's."""
        total = sum(sum(by_class.values()) for by_class in counts.values())
        return None if total == self.facts["current_total"] else super().mismatch(counts)

    def caveat(self, counts: dict[str, dict[str, int]]) -> str | None:
        """How a copy differs from the paper's counts."""
        return super().mismatch(counts)


class DomainNet(ImageBenchmark):
    """The archives still hold duplicates, which the official lists leave out."""

    def arrange(self, found: list[Path], into: Path, transfer: Transfer) -> None:
        """Keep only the listed images, where the lists were given."""
        lists = {path.name: path for folder in nearby(found, 2) for path in folder.glob("*.txt")}
        super().arrange(found, into, transfer)
        for domain in self.facts["counts"]:
            own = [lists.get(f"{domain}_{part}.txt") for part in ("train", "test")]
            if not all(own):
                continue
            lines = (line for path in own if path for line in path.read_text().splitlines())
            kept = {Path(line.rpartition(" ")[0]).parts[-2:] for line in lines}
            for path in [Path(entry.path) for entry in walk(into / domain)]:
                if path.parts[-2:] not in kept:
                    path.unlink()
