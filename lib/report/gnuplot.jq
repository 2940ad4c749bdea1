# Panels as a script for gnuplot. Text from logs reaches it only through `quoted`, inside which
# gnuplot expands nothing.
include "text";
include "groups";

def quoted: "'" + (printable | split("'") | join("''")) + "'";

def title:
    {train_loss: "Training loss", valid_loss: "Validation loss", test_loss: "Test loss",
     train_accuracy: "Training accuracy", valid_accuracy: "Validation accuracy",
     test_accuracy: "Test accuracy", valid_mrr: "Validation MRR", epsilon: "Privacy spent (epsilon)",
     delta_e: "Edges dropped", delta_v: "Nodes dropped", acceptance: "Proposals accepted so far",
     time: "Seconds of a run, by phase"}[.] // .;

def heading($percent):
    "set title \(.name | title + (if $percent and is_share then " (%)" else "" end) | quoted)",
    "set xlabel '\(.unit)'; set ytics autofreq";

# What each group is called: its settings, or the data's name if there is only one.
def captions:
    .shown as $names
    | [.groups[] | . as {$settings, $runs}
       | [$names[] | "\(.)=\($settings[.] | shown)"]
       | if . == [] then "\($runs[0].tool) on \($settings.data // "any data" | shown)" else join(" ") end
       | . + " (\($runs | length) run\(if $runs[1] then "s" else "" end))"];

# A series' points as [x, mean, low, high]: those that half of its runs have, and at most $limit.
def drawable($limit):
    (.points | map(.n) | max / 2) as $quorum
    | [.points[] | select(.n >= $quorum) | [.x, .mean, .mean - (.sd // 0), .mean + (.sd // 0)]]
    | (length / $limit | ceil) as $step
    | [range(0; length; $step) as $i | .[$i:$i + $step] | transpose | map(add / length)];

def block($name): "$\($name) << END", (.[] | map(tostring) | join(" ")), "END";

# The ranges of curves, given explicitly where one value would leave gnuplot none.
def ranges:
    [.[].rows[]]
    | (map(.[0]) | if min == max then "[\(min - 1):\(max + 1)]" else "[\(min):\(max)]" end) as $x
    | (map(.[2], .[3]) | if min == max then "[\(min - 1):\(max + 1)]" else "[*:*]" end) as $y
    | "set xrange \($x); set yrange \($y)",
      "set xtics \(if map(.[0]) | max - min < 10 then 1 else "autofreq" end)";

# The time panel's bars, a list for each phase, as [row, from, to].
def bars:
    .series as $series
    | .phases as $phases
    | [range($phases | length) as $p
       | [range($series | length) as $row
          | def until_phase($n): [0, ($series[$row].points[] | select(.x | IN($phases[:$n][])).mean)] | add;
            [$row, until_phase($p), until_phase($p + 1)] | select(.[2] > .[1])]];

def bar_axes($labels):
    "set xrange [0:*]; set xtics autofreq; set yrange [\(.series | length - 0.5):-0.5]",
    "set ytics scale 0 (\([.series | to_entries[] | "\($labels[.value.group] | quoted) \(.key)"] | join(", ")))";

def plot: "plot " + join(", ");

# Pictures. Lengths are in pixels, from the top left.

# Okabe and Ito's colours, which the colour-blind can tell apart. Further groups get dashes.
def colour: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"][. % 7];

def pen: "lc rgb '\(colour)' dt \(. / 7 | floor % 5 + 1) lw 2";

def letter_width: 7.5;

def place($page; $left; $top; $right; $bottom):
    "set lmargin at screen \($left / $page.width); set rmargin at screen \($right / $page.width)",
    "set tmargin at screen \(1 - $top / $page.height); set bmargin at screen \(1 - $bottom / $page.height)";

def legend($page):
    def at($x; $y): "screen \($x / $page.width), screen \(1 - $y / $page.height)";
    to_entries[]
    | (30 + .key % $page.legend_columns * $page.entry_width) as $x
    | (22 + (.key / $page.legend_columns | floor) * 20) as $y
    | "set arrow from \(at($x; $y)) to \(at($x + 32; $y)) nohead \(.key | pen)",
      "set label \(.value | quoted) at \(at($x + 40; $y))";

def picture_of_curve($percent):
    heading($percent),
    (.series | map(.rows = drawable(400))
     | ranges,
       (.[] | .group as $group | .rows | block("g\($group)")),
       ([(.[] | select(.rows[1]) | "$g\(.group) using 1:3:4 with filledcurves fc rgb '\(.group | colour)'"),
         (.[] | "$g\(.group) using 1:2" + if .rows[25] then " with lines " elif .rows[1]
                then " with linespoints pt 7 ps 0.6 " else ":3:4 with yerrorbars pt 7 " end + (.group | pen))]
        | plot));

def picture_of_time($captions):
    ["#4e79a7", "#a0cbe8", "#f28e2b", "#ffbe7d", "#59a14f", "#8cd17d", "#b07aa1", "#d4a6c8"] as $fills
    | .phases as $phases
    | "set title \(.name | title | quoted); set xlabel 'seconds'; set grid xtics noytics",
      "set key outside right top Left reverse samplen 1.5; set style fill solid 1 noborder",
      bar_axes($captions),
      (bars | to_entries | map(select(.value != []))
       | (.[] | .key as $p | .value | block("p\($p)")),
         (map("$p\(.key) using 2:1:2:3:($1 - 0.35):($1 + 0.35) with boxxyerror title '\($phases[.key])'"
              + " fc rgb '\(if $phases[.key] == "evaluate" then "#bab0ac" else $fills[.key % 8] end)'")
          | plot));

def for_picture($format; $percent):
    captions as $captions
    | (.panels | map(select(.phases | not))) as $curves
    | (.panels | map(select(.phases)) | first) as $time
    | ($curves | length | if . <= 1 then 1 elif . == 2 or . == 4 then 2 else 3 end) as $columns
    | ($curves | length / $columns | ceil) as $rows
    | ($captions | map(length) | max * letter_width) as $caption_width
    | ({width: ([[900, 1100, 1350][$columns - 1], $caption_width + 500] | max | ceil),
        entry_width: ($caption_width + 60), row_height: (if $columns == 1 then 480 else 340 end)}
       | .legend_columns = ((.width - 30) / .entry_width | floor)
       | .curves_top = if $rows == 0 then 0 else 16 + 20 * (($captions | length) / .legend_columns | ceil) end
       | .time_top = .curves_top + $rows * .row_height
       | .height = .time_top + if $time then
            100 + ([($time.series | length * 28), ($time.phases | length * 20)] | max) else 0 end) as $page
    | "set encoding utf8",
      if $format == "png" then "set terminal pngcairo size \($page.width * 1.5 | floor),\($page.height * 1.5 | floor) font 'sans,10' fontscale 1.425 linewidth 1.5 pointscale 1.5 noenhanced"
      else "set terminal svg size \($page.width),\($page.height) dynamic font 'sans-serif,13' background 'white' noenhanced" end,
      "set border 3 lc rgb '#555555'; set tics nomirror out scale 0.5; set grid lt 1 lc rgb '#e4e4e4'",
      "set style fill transparent solid 0.18 noborder; unset key; set multiplot",
      (select($rows > 0) | $captions | legend($page)),
      ($curves | to_entries[]
       | (.key % $columns * $page.width / $columns) as $left
       | ($page.curves_top + (.key / $columns | floor) * $page.row_height) as $top
       | place($page; $left + 75; $top + 45; $left + $page.width / $columns - 25; $top + $page.row_height - 55),
         (.value | picture_of_curve($percent)), "unset label; unset arrow"),
      ($time | values
       | place($page; $caption_width + 20; $page.time_top + 45; $page.width - 130; $page.height - 55),
         picture_of_time($captions)),
      "unset multiplot";

# Terminals, where a group is a letter, and a phase a sign.

def mark: [97 + . % 26 - (. / 26 | floor % 2) * 32] | implode;

def ink: "lt \(. % 6 + 1)";

# Rows with one for every column of the terminal, so that letters make a line.
def filled($step):
    [(range(length - 1) as $i | [.[$i], .[$i + 1]] | transpose as $pairs
      | ([1, ($pairs[0] | (last - first) / $step | ceil)] | max) as $n
      | range($n) | (. / $n) as $t | $pairs | map(first + $t * (last - first))), last];

def text_of_curve($width):
    .series | map(.rows = drawable($width - 12))
    | ([.[].rows[][0]] | (max - min) / $width) as $step
    | map(.rows |= filled($step))
    | ranges,
      (.[] | .group as $group | .rows | block("g\($group)")),
      ([(.[] | "$g\(.group) using 1:\(3, 4) with points pt '.' \(.group | ink)"),
        (.[] | "$g\(.group) using 1:2 with points pt '\(.group | mark)' \(.group | ink)")] | plot);

def text_of_time($width):
    .phases as $phases
    | "set title \(.name | title | quoted)",
      bar_axes([range(.series | last.group + 1) | mark]),
      (bars | (([.[][][2]] | max) / $width / 2) as $step | to_entries
       | "set xlabel \(map("\("#=+%o*x~:"[.key:.key + 1]) \($phases[.key])") | join("  ") | quoted)",
         (map(select(.value != []))
          | (.[] | .key as $p | [.value[] | [range(.[1]; .[2]; $step)][] as $x | [$x, .[0]]] | block("p\($p)")),
            (map("$p\(.key) with points pt '\("#=+%o*x~:"[.key:.key + 1])' \(.key | ink)") | plot)));

def for_terminal($width; $colour; $percent):
    def terminal($height):
        "set terminal dumb nofeed size \($width),\($height) noenhanced \(if $colour then "ansi" else "mono" end)";
    "set encoding utf8; set print '-'; unset key; set border 3; set tics nomirror scale 0",
    (captions | to_entries[] | "print \("\(.key | mark)  \(.value)" | quoted)"),
    (.panels[]
     | if .phases then terminal(.series | length * 2 + 7), text_of_time($width)
       else terminal(24), heading($percent), text_of_curve($width) end);
