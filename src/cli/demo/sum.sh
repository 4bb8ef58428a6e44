awk -F, 'NR > 1 { sum += $3 } END { printf "%.2f\n", sum }' "$DAYLILY_FILE" >> ~/finance/totals.txt
