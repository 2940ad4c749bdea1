# Numbers, names and messages as text.

def printable: explode | map(if . < 32 or . == 127 then 63 else . end) | implode;

def spaces($n): if $n > 0 then " " * $n else "" end;

def fixed($digits):
    if fabs >= 1e15 then tostring
    else
        (fabs * pow(10; $digits) | round) as $whole
        | (if . < 0 and $whole > 0 then "-" else "" end) as $sign
        | ($whole | tostring)
        | if length <= $digits then "0" * ($digits + 1 - length) + . else . end
        | $sign + if $digits > 0 then .[:-$digits] + "." + .[-$digits:] else . end
    end;

# The value of a setting.
def shown: if . == null then "-" elif type == "string" then printable else tojson end;

def distinct: reduce .[] as $x ([]; if index([$x]) then . else . + [$x] end);

# The names in an option's value.
def names: split(",") | distinct;

def tsv: map(if type == "number" or . == null then . else shown end) | @tsv;

def fail($status; $text): error({failure: "\($status) \($text)"});
