# shellcheck shell=bash
# Drives a run through --control.

# controlled COMMAND...: starts it in the background with its messages in `said`, and waits until it answers.
controlled() {
	rm -f ctl ack
	mkfifo ctl ack
	exec {CTL}<>ctl {ACK}<>ack
	background "$@" 2>said
	TALLY=$PID
	ask ping
}

ask() {
	local answer
	echo "$*" >&"$CTL"
	read -r -t 30 -d '' -u "$ACK" answer
	[ "$answer" = ack ]
}

stop_controlled() {
	ask stop
	wait "$TALLY"
}
