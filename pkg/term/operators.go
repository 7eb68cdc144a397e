package term

// Priorities as in Prolog: a lower one binds tighter.
const (
	clausePriority   = 1200
	argumentPriority = 999
)

// An operator has a priority, and a highest priority for the operand on each
// side. The zero value stands for no operator.
type operator struct {
	priority, left, right int
}

func xfx(priority int) operator { return operator{priority, priority - 1, priority - 1} }
func xfy(priority int) operator { return operator{priority, priority - 1, priority} }
func yfx(priority int) operator { return operator{priority, priority, priority - 1} }
func fx(priority int) operator  { return operator{priority, 0, priority - 1} }
func fy(priority int) operator  { return operator{priority, 0, priority} }

// infixOperator looks name up. Stored terms are written with this table, so
// changing a priority changes what they mean.
func infixOperator(name string) operator {
	switch name {
	case ":-", "-->":
		return xfx(1200)
	case ";":
		return xfy(1100)
	case "->", "*->":
		return xfy(1050)
	case ",":
		return xfy(1000)
	case "<-":
		return xfx(800)
	case "=", `\=`, "==", `\==`, "@<", "@>", "@=<", "@>=", "=..", "is", "=:=", `=\=`, "<", ">", "=<", ">=":
		return xfx(700)
	case "@":
		return xfx(650)
	case ":":
		return xfy(600)
	case "+", "-", `/\`, `\/`, "xor":
		return yfx(500)
	case "*", "/", "//", "mod", "rem", "div", "<<", ">>":
		return yfx(400)
	case "**":
		return xfx(200)
	case "^":
		return xfy(200)
	}
	return operator{}
}

func prefixOperator(name string) operator {
	switch name {
	case ":-", "?-":
		return fx(1200)
	case `\+`, "not":
		return fy(900)
	case "-", "+", `\`:
		return fy(200)
	case "#":
		return fx(100)
	}
	return operator{}
}

func isOperator(name string) bool {
	return infixOperator(name).priority > 0 || prefixOperator(name).priority > 0
}
