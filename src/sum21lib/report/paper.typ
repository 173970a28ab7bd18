// The PDF's page and styles. The title block arrives as data, so it is never read as markup.
#let given = sys.inputs
#let millimetres(name) = float(given.at(name)) * 1mm

#set document(title: given.title, author: if given.author == "" { () } else { given.author }, date: datetime(year: 2000, month: 1, day: 1))
#set page(width: millimetres("width"), height: millimetres("height"), margin: millimetres("margin"), numbering: "1")
#let first(font) = (font, ..json(bytes(given.fallbacks)))
#set text(font: first("Libertinus Serif"), fallback: false, size: 11pt, lang: "en")
#show math.equation: set text(font: first("New Computer Modern Math"))
#set smartquote(enabled: false)
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.5em, below: 0.9em)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 11.5pt)
#show math.equation.where(block: false): box
#show raw: set text(font: first("DejaVu Sans Mono"), size: 8.5pt)
#show link: set text(fill: rgb("#0072B2"))

#show figure: set block(spacing: 1.5em)
#show figure.caption: it => text(size: 9.5pt, box(align(left, it)))
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption.where(kind: table): set block(sticky: true)
#show figure.where(kind: table): it => context {
  set block(breakable: measure(it.body, width: 16cm).height > 9cm)
  it
}

#set table(stroke: none, inset: (x: 0.55em, y: 0.4em))
#set table.hline(stroke: 0.4pt)
#show table.cell.where(y: 0): strong
#show table: it => {
  set par(justify: false)
  set text(size: 9.5pt)
  layout(space => {
    // A table of many columns shrinks to the page; one of a few wraps its text.
    let columns = if type(it.columns) == int { it.columns } else { it.columns.len() }
    let fit = if columns > 7 { calc.min(1, space.width / measure(it).width) } else { 1 }
    set text(size: 9.5pt * fit)
    block(stroke: (y: 0.8pt), it)
  })
}

#let horizontalrule = line(length: 100%, stroke: 0.4pt)

#align(center, {
  set par(justify: false)
  set text(hyphenate: false)
  block(below: 1.3em, text(size: 19pt, weight: "bold", given.title))
  for name in ("author", "course", "date") {
    if given.at(name) != "" { block(spacing: 0.75em, text(size: 12pt, given.at(name))) }
  }
})
#v(0.8em)

