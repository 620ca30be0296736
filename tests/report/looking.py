"""Reading a report as a browser has laid it out."""

import shutil

from dermhouse import Warehouse

DRAWN = {
    *("transfer", "scores", "tone-gap", "cancers", "decomposition", "subgroups", "confusions", "few-shot"),
    *("lift", "lift-and-score", "maps", "makeup"),
}


def copy_of(warehouse, folder):
    return Warehouse(shutil.copytree(warehouse.path, folder / "copy"), progress=False)


def drawn(page):
    """The figures whose panels all take up room and have marks."""
    return set(
        page.evaluate("""() => [...document.querySelectorAll('article:has(svg)')].filter(article =>
            [...article.querySelectorAll('svg')].every(svg =>
                svg.getBoundingClientRect().height > 50 && svg.querySelector('.role-mark > *'))
        ).map(article => article.id)""")
    )


def rows(page, figure):
    """A figure's table: each row's cells as lists of lines, by heading and column."""
    return page.evaluate(
        """id => [...document.querySelectorAll(`#${id} tbody tr:not(.block)`)].map(row => ({
            heading: row.parentNode.querySelector('.block')?.textContent,
            ...Object.fromEntries([...row.cells].map((cell, i) => [
                row.closest('table').tHead.rows[0].cells[i].textContent, [...cell.childNodes].map(n => n.textContent)
            ]))
        }))""",
        figure,
    )


def panels(page, figure):
    """Each panel's lines of text, by its title."""
    return page.evaluate(
        """id => {
            const lines = text => [...text.childNodes].map(line => line.textContent);
            return Object.fromEntries([...document.querySelectorAll(`#${id} svg`)].map(svg => [
                lines(svg.querySelector('.role-title-text text')).join(' '),
                [...svg.querySelectorAll('text')].flatMap(lines)
            ]));
        }""",
        figure,
    )


def faults_of_layout(page):
    """Text that leaves its panel or lies on other text, and a page wider than the window."""
    return page.evaluate("""() => {
        const faults = document.documentElement.scrollWidth > innerWidth ? ['the page scrolls sideways'] : [];
        for (const box of document.querySelectorAll('article > .scroll'))
            if (box.scrollWidth > box.clientWidth + 1) faults.push(`the table of ${box.parentNode.id} is cut off`);
        for (const svg of document.querySelectorAll('svg')) {
            const frame = svg.getBoundingClientRect();
            const texts = [...svg.querySelectorAll('text')]
                .filter(text => text.textContent && text.getAttribute('opacity') !== '0')
                .map(text => [text.textContent, text.getBoundingClientRect()]);
            texts.forEach(([words, a], i) => {
                if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.bottom > frame.bottom + 1)
                    faults.push(`cut off: ${words}`);
                for (const [others, b] of texts.slice(i + 1))
                    if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3)
                        faults.push(`${words} lies on ${others}`);
            });
        }
        return faults;
    }""")
