set -eu
rules=$(cat ~/bank-rules/categories.csv)
tail -n +2 "$DAYLILY_FILE" | while IFS=, read -r date payee amount; do
    category=$(echo "$rules" | grep -F "$payee," | cut -d, -f2)
    echo "$date,$payee,$amount,${category:-other}" >> ~/finance/ledger.csv
done
