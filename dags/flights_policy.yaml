target: late
# Each side is one month, so this column always differs.
ignore: [month]
