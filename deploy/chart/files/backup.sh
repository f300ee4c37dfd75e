# Usage: backup.sh FOLDER SITE KEEP. Makes a dated copy, and only then deletes all but the KEEP newest.
set -eu
# With a trap, the shell outlives a backup that is being stopped, which then has time to clear up.
trap "exit 1" TERM
cd "$1"
facestream backup "$(date -u +%Y%m%dT%H%M%SZ)"
# A backup that failed has no folder of the site, and so takes no good one's place.
printf '%s\n' [0-9]*T*Z/"$2" | sort -r | tail -n "+$(($3 + 1))" | while read -r copy; do
    rm -r "${copy%/*}"
    echo "Deleted ${copy%/*}."
done
find . -maxdepth 1 -name '[0-9]*T*Z' -empty -delete
